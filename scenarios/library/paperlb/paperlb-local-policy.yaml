description: Under the policy Local the targets follow the pods. With no pod, every node is one, and a Warning says so.
tags: [nodes]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}, pods: [node-1]}
  - expect: {object: loadbalancer/web, matches: {spec: {targets: {$exactly: [{host: "${nodes.node-1.public-ip}"}]}}}}
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}, pods: [node-2, node-3]}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}, pods: []}
  - expect: {event: service/web, type: Warning, reason: NoLocalEndpoints}
