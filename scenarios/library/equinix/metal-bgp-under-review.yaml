description: The project's global BGP awaits review, so no session can be opened. The Service is warned.
provider: equinix
requires: [lbsim-controller]
cloud: {bgp-under-review: true}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {event: service/web, type: Warning, message: review}
  - expect: {cloud: bgp-sessions, count: 0}
