description: >-
  MetalLB refuses an IPv4 address for a Service that needs IPv6, so none is reserved. One that only prefers both
  families is served.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - service: {name: six, ports: [80], spec: {ipFamilies: [IPv6]}}
  - service: {name: both, ports: [80], spec: {ipFamilyPolicy: RequireDualStack}}
  - service: {name: either, ports: [80], spec: {ipFamilyPolicy: PreferDualStack}}
  - connect: {service: either, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {cloud: ips, count: 1}
