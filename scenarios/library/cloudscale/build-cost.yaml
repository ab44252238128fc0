description: Building a load balancer takes the fewest writes, and the controller's own writes to the Service cause no reads.
tags: [live-change]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - service: {name: web, ports: [80, 443]}
  - settle
  - expect: {requests: WRITE /v1/**, count: 13}
  - expect: {requests: GET /v1/load-balancers/pools/**, count: 0}
