description: The project's global BGP awaits review, so no session can be opened. The Service is warned.
provider: equinix
# The first step has to come before the controller turns BGP on.
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - cloud: {create: bgp-configs, with: {asn: 65000, deployment_type: global}}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {event: service/web, type: Warning, message: review}
  - expect: {cloud: bgp-sessions, count: 0}
