description: A new node port needs new members. The old ones go only once the new ones are in.
tags: [upstream-fault-18, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, spec: {ports: [{port: 80, nodePort: 30080}]}}
  - settle
  - fault: {request: POST /v1/load-balancers/pools/*/members, effect: 503, times: always}
  - service: {name: web, spec: {ports: [{port: 80, nodePort: 30081}]}}
  - expect: {event: service/web, type: Warning}
  - expect: {requests: DELETE /**, count: 0}
  - heal
  - expect: {cloud: members, matches: {protocol_port: 30080}, count: 0}
  - expect: {cloud: members, matches: {protocol_port: 30081}, count: 3}
  - expect: {requests: POST /v1/load-balancers/pools, count: 1}
