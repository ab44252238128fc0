description: >-
  A Service that PaperLB never served keeps its status. kube-vip writes ports there, and kube-proxy routes by it.
tags: [safety]
provider: paperlb
steps:
  - service: {name: web, ports: [80], annotations: {kube-vip.io/loadbalancerIPs: 203.0.113.7}}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: [{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}]}]}}}}
  - wait: 1m
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}}, within: 1m}
