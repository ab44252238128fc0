description: >-
  A former updater that comes back loses the backend; left there, its public port leads to whichever Service gets that
  node port next.
tags: [safety]
provider: paperlb
requires: [sim]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /api/v1/lb, effect: 503, times: always}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - wait: 70m
  - heal
  - expect: {cloud: backends, matches: {updater: "${cloud.url}/api/v1/lb"}, count: 0}
