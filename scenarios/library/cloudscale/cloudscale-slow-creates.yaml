description: >-
  A create that takes 65 s is not sent again meanwhile, as each copy is billed.
tags: [safety]
provider: cloudscale
# It waits for at most two resync periods, which on a real cluster are hurried to 4 s.
requires: [sim]
steps:
  - fault: {request: POST /v1/load-balancers, effect: late, by: 65s, times: always}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 1}
