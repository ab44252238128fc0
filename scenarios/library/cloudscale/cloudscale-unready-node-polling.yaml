description: >-
  One unready Node costs requests for its own server, not a list of the project's every 5 s.
tags: [drop-in]
provider: cloudscale
cloud: {provisioning: 60s}
controller: {args: [--resync-period=5m]}
steps:
  - settle
  - mark: idle
  - node: {not-ready: node-3}
  - wait: 10m
  - expect: {requests: GET /v1/servers, since: idle, at-most: 3}
