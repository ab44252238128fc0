package sdk

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/equinix/equinix-sdk-go/services/metalv1"
)

func (m metal) enableBGP() outcome {
	input := metalv1.NewBgpConfigRequestInput(65000, "local")
	input.SetMd5("")
	input.SetUseCase("kubernetes-load-balancer")
	return ofEmpty(m.BGPApi.RequestBgpConfig(m.t.Context(), m.project).BgpConfigRequestInput(*input).Execute())
}

func TestMetalDeviceHasWhatANodeNeeds(t *testing.T) {
	m := newMetal(t)
	include := []string{"ip_addresses.parent_block", "parent_block"}
	device := got(m.DevicesApi.FindDeviceById(t.Context(), m.device).Include(include).Execute())
	equal(t, []string{device.GetHostname(), string(device.GetState())}, []string{"node-1", "active"})
	equal(t, device.Plan.GetSlug(), "c3.small.x86")
	equal(t, []string{device.Metro.GetCode(), device.Facility.GetCode()}, []string{"da", "da11"})
	var addresses []string
	for _, each := range device.IpAddresses {
		addresses = append(addresses, fmt.Sprintf("IPv%d public=%t", each.GetAddressFamily(), each.GetPublic()))
		equal(t, each.AssignedTo.Href, device.GetHref())
	}
	equal(t, addresses, []string{"IPv4 public=true", "IPv6 public=true", "IPv4 public=false"})
	equal(t, device.IpAddresses[2].ParentBlock.GetCidr(), 25)
}

func TestMetalDevicesAreFilteredAndPaged(t *testing.T) {
	m := newMetal(t)
	list := m.DevicesApi.FindProjectDevices(t.Context(), m.project)
	equal(t, len(got(list.Execute()).Devices), 10)
	equal(t, len(must(list.ExecuteWithPagination()).Devices), 12)
	named := got(list.Hostname("node-12").Execute()).Devices
	equal(t, []any{len(named), named[0].GetHostname()}, []any{1, "node-12"})
}

func TestMetalErrorsKeepTheirStatus(t *testing.T) {
	m := newMetal(t)
	stranger := metalClient(m.base, "wrong").DevicesApi.FindDeviceById(t.Context(), m.device)
	m.refuses(of(stranger.Execute()), http.StatusUnauthorized, "Invalid authentication")

	find := m.DevicesApi.FindDeviceById(t.Context(), m.device)
	equal(t, admin(t, m.base, http.MethodPut, "equinix/metal/v1/devices/"+m.device, `{"state": "failed"}`), http.StatusOK)
	m.refuses(of(find.Execute()), http.StatusForbidden, "not authorized")
	m.succeeds(ofEmpty(m.DevicesApi.DeleteDevice(t.Context(), m.device).Execute()), http.StatusNoContent)
	m.refuses(of(find.Execute()), http.StatusNotFound, "Not found")
}

func TestMetalProjectBGPIsEnabledOnce(t *testing.T) {
	m := newMetal(t)
	find := m.BGPApi.FindBgpConfigByProject(t.Context(), m.project)
	equal(t, got(find.Execute()).HasId(), false)
	m.succeeds(m.enableBGP(), http.StatusNoContent)
	config := got(find.Execute())
	equal(t, []any{config.HasId(), string(config.GetStatus())}, []any{true, "enabled"})
	equal(t, []any{config.GetAsn(), config.GetMaxPrefix()}, []any{int64(65000), int32(10)})
	m.refuses(m.enableBGP(), http.StatusUnprocessableEntity, "already")
}

func TestMetalSessionBringsANeighbor(t *testing.T) {
	m := newMetal(t)
	input := metalv1.BGPSessionInput{AddressFamily: metalv1.BGPSESSIONINPUTADDRESSFAMILY_IPV4.Ptr()}
	create := m.DevicesApi.CreateBgpSession(t.Context(), m.device).BGPSessionInput(input)
	m.refuses(of(create.Execute()), http.StatusUnprocessableEntity, "not enabled")
	m.succeeds(m.enableBGP(), http.StatusNoContent)
	session, raw, err := create.Execute()
	m.succeeds(ofEmpty(raw, err), http.StatusCreated)
	m.refuses(of(create.Execute()), http.StatusUnprocessableEntity, "already has session")

	equal(t, got(m.BGPApi.FindBgpSessionById(t.Context(), session.GetId()).Execute()), session)
	only := []metalv1.BgpSession{*session}
	equal(t, got(m.BGPApi.FindProjectBgpSessions(t.Context(), m.project).Execute()).BgpSessions, only)
	equal(t, got(m.DevicesApi.FindBgpSessions(t.Context(), m.device).Execute()).BgpSessions, only)

	read := m.DevicesApi.GetBgpNeighborData(t.Context(), m.device)
	neighbors := got(read.Execute()).BgpNeighbors
	equal(t, len(neighbors), 1)
	first := neighbors[0]
	equal(t, []int32{first.GetAddressFamily(), first.GetCustomerAs(), first.GetPeerAs()}, []int32{4, 65000, 65530})
	equal(t, first.GetCustomerIp(), "198.19.0.1")
	equal(t, first.PeerIps, []string{"169.254.255.1", "169.254.255.2"})

	m.succeeds(ofEmpty(m.BGPApi.DeleteBgpSession(t.Context(), session.GetId()).Execute()), http.StatusNoContent)
	equal(t, len(got(read.Execute()).BgpNeighbors), 0)
}
