package sdk

import (
	"net/http"
	"testing"

	"github.com/cloudscale-ch/cloudscale-go-sdk/v4"
)

func TestServer(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	servers := client.Servers
	server := must(servers.Create(ctx, &cloudscale.ServerRequest{
		Name: "extra", Flavor: "flex-4-2", Image: "debian-12", Zone: "lpg1",
	}))
	equal(t, []string{server.Zone.Slug, server.Flavor.Slug, server.Interfaces[0].Type}, []string{"lpg1", "flex-4-2", "public"})
	equal(t, must(servers.List(ctx))[3], *server)

	check(t, servers.Stop(ctx, server.UUID))
	equal(t, must(servers.Get(ctx, server.UUID)).Status, cloudscale.ServerStopped)
	check(t, servers.Start(ctx, server.UUID))
	equal(t, must(servers.Get(ctx, server.UUID)).Status, cloudscale.ServerRunning)

	check(t, servers.Delete(ctx, server.UUID))
	_, err := servers.Get(ctx, server.UUID)
	equal(t, status(err), http.StatusNotFound)
	client.AuthToken = "wrong"
	_, err = servers.List(ctx)
	equal(t, status(err), http.StatusUnauthorized)
}

func TestFloatingIP(t *testing.T) {
	client, ctx := newClient(t), t.Context()
	floatingIPs := client.FloatingIPs
	balancer, server := runningBalancer(t, client), must(client.Servers.List(ctx))[0]
	for index, version := range []int{4, 6} {
		floating := must(floatingIPs.Create(ctx, &cloudscale.FloatingIPCreateRequest{IPVersion: version, Server: server.UUID}))
		equal(t, floating.NextHop, server.Interfaces[0].Addresses[index].Address)
		equal(t, must(floatingIPs.List(ctx)), []cloudscale.FloatingIP{*floating})

		check(t, floatingIPs.Update(ctx, floating.IP(), &cloudscale.FloatingIPUpdateRequest{LoadBalancer: balancer.UUID}))
		moved := must(floatingIPs.Get(ctx, floating.IP()))
		equal(t, []string{moved.LoadBalancer.UUID, moved.NextHop}, []string{balancer.UUID, balancer.VIPAddresses[index].Address})
		equal(t, moved.Server, nil)

		check(t, floatingIPs.Delete(ctx, floating.IP()))
	}
}
