description: >-
  A healthy Service is served in seconds while writes to 200 others hang.
tags: [safety]
provider: cloudscale
cloud: {provisioning: 1s}
steps:
  - settle
  - fault: {times: always, optional: true, api: kubernetes, request: "WRITE /api/v1/namespaces/bad/services/**", effect: hang}
  - repeat: {times: 200, steps: [service: {name: "bad/x${item}", ports: [80]}]}
  - wait: 10s
  - service: {name: good, ports: [80]}
  - connect: {service: good, port: 80, reaches: [node-1, node-2, node-3], within: 30s}
