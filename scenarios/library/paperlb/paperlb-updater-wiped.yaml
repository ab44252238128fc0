description: An updater that loses or garbles its files gets them again, within a resync period or at the next start.
tags: [upstream-fault-11, drift, smoke]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {delete: backends, matches: {}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - cloud: {update: backends, matches: {}, with: {lbPort: 1}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - controller: stop
  - cloud: {delete: backends, matches: {}}
  - controller: start
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
