description: The API keeps refusing the member for a new Node. A port is still closed, and source ranges still apply.
tags: [faults, nodes]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80, 22]}
  - settle
  - fault: {request: POST /v1/load-balancers/pools/*/members, effect: 400, times: always}
  - node: {add: node-4}
  - expect: {event: service/web, type: Warning, message: could not create member}
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [10.0.0.0/8]}}
  - connect: {service: web, port: 80, reaches: []}
  - connect: {service: web, port: 80, from: 10.1.1.1, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: listeners, count: 1}
