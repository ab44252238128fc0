package sdk

import (
	"net/http"
	"testing"

	"github.com/cloudscale-ch/cloudscale-go-sdk/v4"
)

func TestLoadBalancer(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	balancers := client.LoadBalancers
	balancer := runningBalancer(t, client)
	equal(t, must(balancers.Get(ctx, balancer.UUID)), balancer)
	equal(t, []int{balancer.VIPAddresses[0].Version, balancer.VIPAddresses[1].Version}, []int{4, 6})

	tags := cloudscale.TagMap{"team": "shop"}
	equal(t, len(must(balancers.List(ctx, cloudscale.WithTagFilter(tags)))), 0)
	var patch cloudscale.LoadBalancerRequest
	patch.Tags = &tags
	check(t, balancers.Update(ctx, balancer.UUID, &patch))
	balancer.Tags = tags
	equal(t, must(balancers.List(ctx, cloudscale.WithTagFilter(tags))), []cloudscale.LoadBalancer{*balancer})
	patch.Name = "a second attribute"
	equal(t, status(balancers.Update(ctx, balancer.UUID, &patch)), http.StatusBadRequest)

	check(t, balancers.Delete(ctx, balancer.UUID))
	equal(t, status(balancers.Delete(ctx, balancer.UUID)), http.StatusNotFound)
}

func TestPool(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	pools := client.LoadBalancerPools
	balancer, pool := newPool(t, client)
	equal(t, pool.LoadBalancer, cloudscale.LoadBalancerStub{HREF: balancer.HREF, UUID: balancer.UUID, Name: "web"})

	check(t, pools.Update(ctx, pool.UUID, &cloudscale.LoadBalancerPoolRequest{Name: "renamed"}))
	pool.Name = "renamed"
	equal(t, must(pools.Get(ctx, pool.UUID)), pool)

	check(t, pools.Delete(ctx, pool.UUID))
	eventually(t, "the pool is gone", func() bool { return len(must(pools.List(ctx))) == 0 })
}

func TestMember(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	members := client.LoadBalancerPoolMembers
	_, pool := newPool(t, client)
	server := must(client.Servers.List(ctx))[0]
	member := newMember(t, client, pool, server)
	equal(t, member.Subnet, server.Interfaces[1].Addresses[0].Subnet)
	equal(t, []any{member.Enabled, member.MonitorStatus}, []any{true, "no_monitor"})

	member.Enabled = false
	check(t, members.Update(ctx, pool.UUID, member.UUID, &cloudscale.LoadBalancerPoolMemberRequest{Enabled: &member.Enabled}))
	equal(t, must(members.Get(ctx, pool.UUID, member.UUID)), member)

	check(t, members.Delete(ctx, pool.UUID, member.UUID))
	eventually(t, "the member is gone", func() bool { return len(must(members.List(ctx, pool.UUID))) == 0 })
}

func TestListener(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	listeners := client.LoadBalancerListeners
	_, pool := newPool(t, client)
	request := cloudscale.LoadBalancerListenerRequest{Name: "tcp/80", Pool: pool.UUID, Protocol: "tcp", ProtocolPort: 80}
	listener := must(listeners.Create(ctx, &request))
	equal(t, []any{listener.Pool.UUID, listener.TimeoutClientDataMS}, []any{pool.UUID, 50000})
	_, err := listeners.Create(ctx, &request)
	equal(t, status(err), http.StatusBadRequest)

	listener.AllowedCIDRs = []string{"2001:db8::/32", "192.0.2.0/24"}
	check(t, listeners.Update(ctx, listener.UUID, &cloudscale.LoadBalancerListenerRequest{AllowedCIDRs: listener.AllowedCIDRs}))
	equal(t, must(listeners.Get(ctx, listener.UUID)), listener)

	check(t, listeners.Delete(ctx, listener.UUID))
	eventually(t, "the listener is gone", func() bool { return len(must(listeners.List(ctx))) == 0 })
}

func TestHealthMonitor(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	monitors := client.LoadBalancerHealthMonitors
	balancer, pool := newPool(t, client)
	servers := must(client.Servers.List(ctx))
	healthy := newMember(t, client, pool, servers[0])
	newMember(t, client, pool, servers[1])
	monitor := must(monitors.Create(ctx, &cloudscale.LoadBalancerHealthMonitorRequest{
		Pool: pool.UUID, Type: "http", DelayS: 1, UpThreshold: 1, DownThreshold: 1,
	}))
	equal(t, *monitor.HTTP, cloudscale.LoadBalancerHealthMonitorHTTP{
		ExpectedCodes: []string{"200"}, Method: "GET", UrlPath: "/", Version: "1.1",
	})

	monitor.HTTP.UrlPath = "/livez"
	options := cloudscale.LoadBalancerHealthMonitorHTTPRequest{UrlPath: "/livez"}
	check(t, monitors.Update(ctx, monitor.UUID, &cloudscale.LoadBalancerHealthMonitorRequest{HTTP: &options}))
	equal(t, must(monitors.Get(ctx, monitor.UUID)), monitor)

	check(t, client.Servers.Stop(ctx, servers[1].UUID))
	awaitStatus(t, client, balancer, "degraded")
	equal(t, must(client.LoadBalancerPoolMembers.Get(ctx, pool.UUID, healthy.UUID)).MonitorStatus, "up")

	check(t, monitors.Delete(ctx, monitor.UUID))
	awaitStatus(t, client, balancer, "running")
	equal(t, len(must(monitors.List(ctx))), 0)
}

func newPool(t *testing.T, client *cloudscale.Client) (*cloudscale.LoadBalancer, *cloudscale.LoadBalancerPool) {
	balancer := runningBalancer(t, client)
	return balancer, must(client.LoadBalancerPools.Create(t.Context(), &cloudscale.LoadBalancerPoolRequest{
		Name: "tcp", LoadBalancer: balancer.UUID, Algorithm: "round_robin", Protocol: "tcp",
	}))
}

func newMember(
	t *testing.T, client *cloudscale.Client, pool *cloudscale.LoadBalancerPool, server cloudscale.Server,
) *cloudscale.LoadBalancerPoolMember {
	private := server.Interfaces[1].Addresses[0]
	return must(client.LoadBalancerPoolMembers.Create(t.Context(), pool.UUID, &cloudscale.LoadBalancerPoolMemberRequest{
		Name: server.Name, Address: private.Address, Subnet: private.Subnet.UUID, ProtocolPort: 30080,
	}))
}
