description: A standby takes over from a leader that dies in the middle of its work.
tags: [faults]
provider: paperlb
controller: {replicas: 2}
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - keep: {service: a, port: 80}
  - fault: {request: POST /api/v1/lb, effect: crash-after}
  - service: {name: b, ports: [80]}
  - connect: {service: b, port: 80, reaches: [node-1, node-2, node-3]}
  - controller: kill-leader
  - delete: service/b
  - service: {name: c, ports: [80]}
  - connect: {service: c, port: 80, reaches: [node-1, node-2, node-3]}
