description: No controller initialises the only Node, so it has no provider ID. Its Service is served.
tags: [drop-in]
provider: cloudscale
controller: {args: [--controllers=service]}
nodes: [{name: node-1, provider-id: ""}]
steps:
  - service: {name: web, ports: [80]}
