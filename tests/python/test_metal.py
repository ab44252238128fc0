"""Drives `lbsim fakecloud --nodes 12 --address-quota 4` with the official Equinix SDK."""

import http.client
import os
import unittest
import uuid
from urllib.parse import urlsplit

from equinix.services import metalv1 as metal
from equinix.services.metalv1.exceptions import ApiException


class Metal(unittest.TestCase):
    def setUp(self):
        # The SDK defaults to the real API, so no test starts unless the URL is on loopback.
        self.url = urlsplit(os.environ.get("METAL_API_URL", ""))
        if self.url.hostname != "127.0.0.1":
            self.fail("METAL_API_URL is not on loopback: start `lbsim fakecloud` and source its env file")
        self.admin("POST", "reset")
        self.project = os.environ["METAL_PROJECT_ID"]
        client = self.client(os.environ["METAL_API_KEY"])
        self.ips = metal.IPAddressesApi(client)
        self.devices = metal.DevicesApi(client)
        self.bgp = metal.BGPApi(client)
        self.device = self.devices.find_project_devices(self.project).devices[0].id

    def client(self, key):
        return metal.ApiClient(metal.Configuration(host=self.url.geturl(), api_key={"x_auth_token": key}))

    def admin(self, method, path, body=None):
        connection = http.client.HTTPConnection(self.url.netloc, timeout=30)
        connection.request(method, "/_lbsim/" + path, body)
        self.assertLess(connection.getresponse().status, 300)
        connection.close()

    def reserve(self, quantity=1, **fields):
        request = metal.IPReservationRequestInput(type="public_ipv4", quantity=quantity, **fields)
        reply = self.ips.request_ip_reservation(self.project, metal.RequestIPReservationRequest(request))
        return reply.actual_instance

    def reservations(self, **query):
        listed = self.ips.find_ip_reservations(self.project, **query)
        return [each.actual_instance for each in listed.ip_addresses]

    def enable_bgp(self):
        request = metal.BgpConfigRequestInput(asn=65000, deployment_type="local", use_case="kubernetes")
        self.bgp.request_bgp_config(self.project, request)

    def refused(self, status, text, call, *args, **fields):
        with self.assertRaises(ApiException) as caught:
            call(*args, **fields)
        self.assertEqual(caught.exception.status, status)
        self.assertIn(text, caught.exception.body)

    def test_a_reservation_is_listed_retagged_and_released(self):
        made = self.reserve(metro="DA", tags=["a=1"], details="why", fail_on_approval_required=True)
        self.assertEqual((made.state, made.cidr, made.metro.code, made.details), ("created", 32, "da", "why"))
        self.assertEqual([each.id for each in self.reservations() if not each.management], [made.id])

        self.ips.update_ip_address(made.id, ip_assignment_update_input=metal.IPAssignmentUpdateInput(tags=["b"]))
        found = self.ips.find_ip_address_by_id(made.id).actual_instance
        self.assertEqual((found.address, found.to_dict()["tags"]), (made.address, ["b"]))

        self.ips.delete_ip_address(made.id)
        self.refused(404, "Not found", self.ips.find_ip_address_by_id, made.id)

    def test_reservations_are_filtered_and_paged(self):
        self.assertEqual(self.reserve(facility="sv15").facility.code, "sv15")
        self.assertEqual([each.cidr for each in self.reservations(types=["private_ipv4"])], [25])
        meta = self.ips.find_ip_reservations(self.project, types=["public_ipv4"], per_page=5).meta
        self.assertEqual((meta.total, meta.current_page, meta.last_page), (13, 1, 3))

    def test_a_vrf_range_is_listed_as_its_own_type(self):
        request = metal.VrfIpReservationCreateInput(type="vrf", network="198.19.200.0", cidr=24, vrf_id=str(uuid.UUID(int=1)))
        self.ips.request_ip_reservation(self.project, metal.RequestIPReservationRequest(request))
        self.assertIsInstance(self.reservations()[-1], metal.VrfIpReservation)

    def test_a_request_over_the_quota_fails_or_waits(self):
        self.assertEqual(self.reserve(quantity=4, metro="da").cidr, 30)
        self.refused(422, "approval", self.reserve, metro="da", fail_on_approval_required=True)
        pending = self.reserve(metro="da")
        self.assertEqual((pending.state, pending.address), ("pending", None))

    def test_an_address_is_assigned_once_and_unassigned(self):
        made = self.reserve(metro="da")
        address = metal.IPAssignmentInput(address=made.address)
        assignment = self.devices.create_ip_assignment(self.device, address)
        self.refused(422, "already been taken", self.devices.create_ip_assignment, self.device, address)

        held = self.reservations(include=["assignments"])[-1].assignments
        self.assertEqual([each.href for each in held], [assignment.href])
        self.assertEqual(assignment.assigned_to.href, f"/metal/v1/devices/{self.device}")
        last = self.devices.find_ip_assignments(self.device).ip_addresses[-1]
        self.assertEqual((last.address, last.management), (made.address, False))

        self.ips.delete_ip_address(assignment.id)
        self.assertEqual(self.reservations()[-1].assignments, [])

    def test_a_device_has_what_a_node_needs(self):
        device = self.devices.find_device_by_id(self.device, include=["ip_addresses.parent_block", "parent_block"])
        self.assertEqual((device.hostname, device.state), ("node-1", "active"))
        self.assertEqual((device.plan.slug, device.metro.code, device.facility.code), ("c3.small.x86", "da", "da11"))
        self.assertEqual([(each.address_family, each.public) for each in device.ip_addresses], [(4, True), (6, True), (4, False)])
        self.assertEqual(device.ip_addresses[2].parent_block.cidr, 25)

    def test_devices_are_filtered_and_paged(self):
        self.assertEqual(len(self.devices.find_project_devices(self.project).devices), 10)
        self.assertEqual(len(self.devices.find_project_devices_all_pages(self.project).devices), 12)
        named = self.devices.find_project_devices(self.project, hostname="node-12").devices
        self.assertEqual([each.hostname for each in named], ["node-12"])

    def test_errors_keep_their_status(self):
        self.refused(401, "Invalid authentication", metal.DevicesApi(self.client("wrong")).find_device_by_id, self.device)
        self.admin("PUT", f"equinix/metal/v1/devices/{self.device}", '{"state": "failed"}')
        self.refused(403, "not authorized", self.devices.find_device_by_id, self.device)
        self.devices.delete_device(self.device)
        self.refused(404, "Not found", self.devices.find_device_by_id, self.device)

    def test_project_bgp_is_enabled_once(self):
        self.assertIsNone(self.bgp.find_bgp_config_by_project(self.project).id)
        self.enable_bgp()
        config = self.bgp.find_bgp_config_by_project(self.project)
        self.assertEqual((config.asn, config.status, config.max_prefix), (65000, "enabled", 10))
        self.refused(422, "already", self.enable_bgp)

    def test_a_session_brings_a_neighbor(self):
        self.enable_bgp()
        ipv4 = metal.BGPSessionInput(address_family="ipv4")
        session = self.devices.create_bgp_session(self.device, ipv4)
        self.refused(422, "already has session", self.devices.create_bgp_session, self.device, ipv4)
        self.assertEqual(self.bgp.find_bgp_session_by_id(session.id), session)
        self.assertEqual(self.bgp.find_project_bgp_sessions(self.project).bgp_sessions, [session])
        self.assertEqual(self.devices.find_bgp_sessions(self.device).bgp_sessions, [session])

        [neighbor] = self.devices.get_bgp_neighbor_data(self.device).bgp_neighbors
        self.assertEqual((neighbor.address_family, neighbor.customer_as, neighbor.peer_as), (4, 65000, 65530))
        self.assertEqual((neighbor.customer_ip, neighbor.peer_ips), ("198.19.0.1", ["169.254.255.1", "169.254.255.2"]))

        self.bgp.delete_bgp_session(session.id)
        self.assertEqual(self.devices.get_bgp_neighbor_data(self.device).bgp_neighbors, [])
