description: Replacing nodes without draining them loses connections until the monitor notices.
tags: [pods]
provider: cloudscale
requires: [sim]
expect-failure: uninterrupted
steps:
  - apply: files/ingress.yaml
  - settle
  - keep: {service: ingress-nginx/ingress-nginx-controller, port: 443, downtime: 0s, degraded: 0s}
  - repeat:
      times: 3
      steps:
        - node: {add: "new-${item}"}
        - settle
        - node: {stop: "node-${item}"}
        - wait: 10s
        - node: {remove: "node-${item}"}
        - settle
