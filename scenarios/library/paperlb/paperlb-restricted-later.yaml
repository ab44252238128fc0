description: >-
  Source ranges close a served port, although no object can be written. It keeps its number, and opens there again.
tags: [ports, faults]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: db, ports: [5432]}
  - settle
  - fault: {api: kubernetes, request: PATCH /apis/lb.paperlb.com/**, effect: 403, times: always}
  - service: {name: db, ports: [5432], annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 198.51.100.0/24}}
  - expect: {cloud: backends, count: 0}
  - wait: 5s
  - heal
  - controller: restart
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: backends, matches: {lbPort: 9000}, count: 0}
  - service: {name: db, ports: [5432]}
  - connect: {service: db, port: 5432, reaches: [node-1, node-2, node-3]}
  - expect: {object: service/db, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
