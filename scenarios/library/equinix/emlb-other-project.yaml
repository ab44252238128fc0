description: With the token of another project, a Service keeps its address.
tags: [safety]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - token: other-project
  - wait: 30s
