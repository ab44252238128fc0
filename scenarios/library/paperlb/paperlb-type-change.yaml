description: >-
  A Service that stops being a LoadBalancer loses its object and backend, even while the controller is down.
tags: [upstream-fault-6]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - service: {name: b, ports: [80]}
  - settle
  - service: {name: a, ports: [80], spec: {type: NodePort}}
  - expect: {object: loadbalancer/a, absent: true}
  - controller: stop
  - service: {name: b, ports: [80], spec: {type: ClusterIP}}
  - controller: start
  - expect: {object: loadbalancer/b, absent: true}
  - expect: {cloud: backends, matches: {}, count: 0}
  - service: {name: a, ports: [80]}
  - connect: {service: a, port: 80, reaches: [node-1, node-2, node-3]}
