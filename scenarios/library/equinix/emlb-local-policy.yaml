description: Under the policy Local, only nodes with a pod are origins.
tags: [drop-in]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}, pods: [node-1, node-2]}
