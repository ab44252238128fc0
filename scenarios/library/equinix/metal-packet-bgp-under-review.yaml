description: Under packet-ccm's rules, no session is asked for while the project's BGP awaits review.
provider: equinix
requires: [lbsim-controller]
controller: {args: [--cloud-provider=packet]}
cloud: {bgp-under-review: true}
nodes: 1
steps:
  - expect: {event: node/node-1, type: Warning, message: review}
  - expect: {requests: POST /metal/v1/devices/*/bgp/sessions, count: 0}
