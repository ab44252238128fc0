description: Only a node that is not ready is watched closely. Ready ones cost a shared look or two in each resync period.
tags: [nodes]
provider: cloudscale
requires: [lbsim-controller]
controller: {args: [--resync-period=8s, --node-monitor-period=500ms]}
steps:
  - settle
  - mark: idle
  - wait: 8s
  - expect: {requests: GET /v1/servers/**, since: idle, at-most: 4}
