description: >-
  A peer selects the Node by the value of its hostname label, which need not be its name.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: [{name: worker.example.com, labels: {kubernetes.io/hostname: worker}}]
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [worker.example.com], within: 3m}
