description: >-
  A former updater that comes back loses the backend; left there, its public port leads to whichever Service gets that
  node port next.
tags: [safety]
provider: paperlb
requires: [sim]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /api/v1/lb, effect: 503, times: always}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - wait: 70m
  - heal
  - expect: {cloud: backends, matches: {updater: "${cloud.url}/api/v1/lb"}, count: 0}
