description: A node that joins moves no running pod, so nothing is interrupted.
tags: [pods]
provider: cloudscale
steps:
  - apply: files/ingress.yaml
  - connect: {service: ingress-nginx/ingress-nginx-controller, port: 443, reaches: [node-1, node-2]}
  - keep: {service: ingress-nginx/ingress-nginx-controller, port: 443}
  - node: {add: a-1}
  - node: {add: a-2}
  - settle
