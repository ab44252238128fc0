description: The controller dies between the pool and its advertisement. The next one finishes the work.
tags: [upstream-fault-20, faults]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - fault: {api: kubernetes, request: WRITE /apis/metallb.io/*/namespaces/*/bgpadvertisements/**, effect: crash-before}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
