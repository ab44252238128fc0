description: A Recreate rollout stops every pod before the new ones are ready, so the Service is down meanwhile.
tags: [pods]
provider: cloudscale
requires: [sim]
expect-failure: uninterrupted
steps:
  - apply: files/ingress.yaml
  - settle
  - keep: {service: ingress-nginx/ingress-nginx-controller, port: 443}
  - patch: {object: deployment/ingress-nginx/ingress-nginx-controller, merge: {spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {metadata: {labels: {release: two}}}}}}
  - wait: 10m
