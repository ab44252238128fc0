description: For a while, one request in five fails. A live port keeps serving while another is added.
tags: [faults]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - fault: {effect: 503, chance: 0.2, times: 6}
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
