description: With the token of another project, nothing is written there.
tags: [safety]
provider: equinix
nodes: 1
steps:
  - token: other-project
  - wait: 30s
