description: >-
  The backend that is still published follows the nodes while the new updater keeps failing.
tags: [safety]
provider: paperlb
nodes: 1
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/old/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: POST /api/v1/lb, effect: 503, times: always}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: 192.0.2.20, httpUpdaterURL: "${cloud.url}/api/v1/lb"}}}
  - connect: {service: web, port: 80, reaches: [node-1], for: 10s}
  - node: {add: node-2}
  - node: {remove: node-1}
  - connect: {service: web, port: 80, reaches: [node-2], within: 5m}
