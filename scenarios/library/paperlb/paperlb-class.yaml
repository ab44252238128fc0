description: Services with no class or with PaperLB's are served, and those of another class are left alone.
tags: [config]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: plain, ports: [80]}
  - service: {name: named, ports: [80], spec: {loadBalancerClass: lb.paperlb.com/paperlb-class}}
  - service: {name: other, ports: [80], spec: {loadBalancerClass: example.com/other}}
  - connect: {service: plain, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: named, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {object: loadbalancer/other, absent: true}
