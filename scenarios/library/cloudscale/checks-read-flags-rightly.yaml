description: >-
  A flag that is given twice is read as Go programs read it, by the controller and by the checks.
tags: [traffic]
provider: cloudscale
controller: {args: [--controllers=-service, "--controllers=*"]}
steps:
  - service: {name: web, ports: [80]}
  - settle
