description: A Service that was there before its config is served once the config is.
tags: [upstream-fault-5, config]
provider: paperlb
steps:
  - settle
  - service: {name: web, ports: [80]}
  - wait: 2s
  - include: steps/config.yaml
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
