description: No Node passes bgpNodeSelector, so nothing announces the address. The Service is warned.
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_BGP_NODE_SELECTOR: role=edge}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, message: no Node is eligible}
