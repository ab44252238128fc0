description: No new pod is placed on a cordoned node.
tags: [pods]
provider: cloudscale
steps:
  - settle
  - patch: {object: node/node-1, merge: {spec: {unschedulable: true}}}
  - apply: files/ingress.yaml
  - connect: {service: ingress-nginx/ingress-nginx-controller, port: 443, reaches: [node-2, node-3], within: 1m}
