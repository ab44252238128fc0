description: With the token of another project, a Node that is not ready is not taken for gone.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - settle
  - node: {not-ready: node-1}
  - token: other-project
  - wait: 30s
