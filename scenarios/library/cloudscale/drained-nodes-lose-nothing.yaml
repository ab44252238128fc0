description: With a disruption budget, a preStop pause and Local traffic, replacing drained nodes drops nothing.
tags: [pods]
provider: cloudscale
steps:
  - apply: files/ingress.yaml
  - settle
  - keep: {service: ingress-nginx/ingress-nginx-controller, port: 443, downtime: 0s, degraded: 0s}
  - repeat:
      times: 3
      steps:
        - node: {add: "new-${item}"}
        - settle
        - node: {drain: "node-${item}"}
        - settle
        - node: {remove: "node-${item}"}
        - settle
