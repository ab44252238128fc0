package sdk

import (
	"net/http"
	"testing"

	"github.com/equinix/equinix-sdk-go/services/metalv1"
)

type addressRequest = metalv1.IPReservationRequestInput

func inMetro(code string, quantity int32) addressRequest {
	return addressRequest{Type: "public_ipv4", Quantity: quantity, Metro: &code}
}

func (m metal) request(input addressRequest) metalv1.ApiRequestIPReservationRequest {
	body := metalv1.RequestIPReservationRequest{IPReservationRequestInput: &input}
	return m.IPAddressesApi.RequestIPReservation(m.t.Context(), m.project).RequestIPReservationRequest(body)
}

func (m metal) reserve(input addressRequest) *metalv1.IPReservation {
	return got(m.request(input).Execute()).IPReservation
}

func (m metal) reservations() metalv1.ApiFindIPReservationsRequest {
	return m.IPAddressesApi.FindIPReservations(m.t.Context(), m.project)
}

func newest(request metalv1.ApiFindIPReservationsRequest) metalv1.IPReservationListIpAddressesInner {
	all := got(request.Execute()).IpAddresses
	return all[len(all)-1]
}

func TestMetalReservationIsListedRetaggedAndReleased(t *testing.T) {
	m, input := newMetal(t), inMetro("DA", 1)
	input.SetTags([]string{"a=1"})
	input.SetDetails("why")
	input.SetFailOnApprovalRequired(true)
	reply, raw, err := m.request(input).Execute()
	m.succeeds(ofEmpty(raw, err), http.StatusCreated)
	made := reply.IPReservation
	equal(t, []any{made.GetState(), made.GetCidr(), made.Metro.GetCode()}, []any{"created", int32(32), "da"})
	equal(t, []any{made.GetDetails(), made.Tags}, []any{"why", []string{"a=1"}})

	var elastic []*metalv1.IPReservation
	for _, each := range got(m.reservations().Execute()).IpAddresses {
		if !each.IPReservation.GetManagement() {
			elastic = append(elastic, each.IPReservation)
		}
	}
	equal(t, elastic, []*metalv1.IPReservation{made})

	update := metalv1.IPAssignmentUpdateInput{Tags: []string{"b"}}
	retagged := got(m.IPAddressesApi.UpdateIPAddress(t.Context(), made.GetId()).IPAssignmentUpdateInput(update).Execute())
	find := m.IPAddressesApi.FindIPAddressById(t.Context(), made.GetId())
	made.Tags = update.Tags
	equal(t, retagged.IPReservation, made)
	equal(t, got(find.Execute()).IPReservation, made)

	release := m.IPAddressesApi.DeleteIPAddress(t.Context(), made.GetId())
	m.succeeds(ofEmpty(release.Execute()), http.StatusNoContent)
	m.refuses(of(find.Execute()), http.StatusNotFound, "Not found")
	m.refuses(ofEmpty(release.Execute()), http.StatusNotFound, "Not found")
}

func TestMetalReservationsAreFilteredAndPaged(t *testing.T) {
	m := newMetal(t)
	made := m.reserve(addressRequest{Type: "public_ipv4", Quantity: 1, Facility: metalv1.PtrString("sv15")})
	equal(t, made.Facility.GetCode(), "sv15")

	type kinds = []metalv1.FindIPReservationsTypesParameterInner
	private := got(m.reservations().Types(kinds{"private_ipv4"}).Execute()).IpAddresses
	equal(t, []int32{int32(len(private)), private[0].IPReservation.GetCidr()}, []int32{1, 25})

	public := m.reservations().Types(kinds{"public_ipv4"}).PerPage(5)
	meta := got(public.Execute()).Meta
	equal(t, []int32{meta.GetTotal(), meta.GetCurrentPage(), meta.GetLastPage()}, []int32{13, 1, 3})
	all := must(public.ExecuteWithPagination()).IpAddresses
	equal(t, len(all), 13)
	equal(t, all[12].IPReservation, made)
}

// The SDK reads a VRF range as something else than a reservation, and the list as a whole still decodes.
func TestMetalVrfRangeIsListedAsItsOwnType(t *testing.T) {
	m := newMetal(t)
	input := metalv1.NewVrfIpReservationCreateInput(24, "198.19.200.0", "vrf", "00000000-0000-4000-8000-000000000001")
	body := metalv1.RequestIPReservationRequest{VrfIpReservationCreateInput: input}
	request := m.IPAddressesApi.RequestIPReservation(t.Context(), m.project).RequestIPReservationRequest(body)
	equal(t, got(request.Execute()).VrfIpReservation.GetNetwork(), "198.19.200.0")
	listed := newest(m.reservations())
	equal(t, listed.IPReservation, nil)
	equal(t, listed.VrfIpReservation.GetCidr(), 24)
}

func TestMetalRequestOverTheQuotaFailsOrWaits(t *testing.T) {
	m, impatient := newMetal(t), inMetro("da", 1)
	equal(t, m.reserve(inMetro("da", 4)).GetCidr(), 30)
	impatient.SetFailOnApprovalRequired(true)
	m.refuses(of(m.request(impatient).Execute()), http.StatusUnprocessableEntity, "approval")
	pending := m.reserve(inMetro("da", 1))
	equal(t, []any{pending.GetState(), pending.HasAddress()}, []any{"pending", false})
}

func TestMetalAddressIsAssignedOnceAndUnassigned(t *testing.T) {
	m := newMetal(t)
	made := m.reserve(inMetro("da", 1))
	assign := func(address string) metalv1.ApiCreateIPAssignmentRequest {
		input := metalv1.IPAssignmentInput{Address: address}
		return m.DevicesApi.CreateIPAssignment(t.Context(), m.device).IPAssignmentInput(input)
	}
	assignment, raw, err := assign(made.GetAddress()).Execute()
	m.succeeds(ofEmpty(raw, err), http.StatusCreated)
	equal(t, assignment.AssignedTo.Href, "/metal/v1/devices/"+m.device)
	m.refuses(of(assign(made.GetAddress()).Execute()), http.StatusUnprocessableEntity, "already been taken")
	m.refuses(of(assign("203.0.113.77").Execute()), http.StatusUnprocessableEntity, "not reserved")

	included := m.reservations().Include([]string{"assignments"})
	equal(t, newest(included).IPReservation.Assignments, []metalv1.IPAssignment{*assignment})
	equal(t, got(m.IPAddressesApi.FindIPAddressById(t.Context(), assignment.GetId()).Execute()).IPAssignment, assignment)
	held := got(m.DevicesApi.FindIPAssignments(t.Context(), m.device).Execute()).IpAddresses
	last := held[len(held)-1]
	equal(t, []any{last.GetAddress(), last.GetManagement()}, []any{made.GetAddress(), false})

	m.succeeds(ofEmpty(m.IPAddressesApi.DeleteIPAddress(t.Context(), assignment.GetId()).Execute()), http.StatusNoContent)
	kept := newest(included).IPReservation
	equal(t, []any{kept.GetId(), len(kept.Assignments)}, []any{made.GetId(), 0})
}
