description: >-
  A misspelt Service name fails the step; it is no proof that a port is closed.
tags: [traffic]
provider: cloudscale
expect-failure: step
steps:
  - service: {name: web, ports: [80]}
  - settle
  - connect: {service: wbe, port: 80, reaches: []}
