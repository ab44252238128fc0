description: With the token of another project, a Service keeps its address.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - token: other-project
  - wait: 30s
