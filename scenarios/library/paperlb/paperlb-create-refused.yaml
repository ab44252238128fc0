description: A quota refuses the object of one port. The other port is published, and follows the nodes.
tags: [faults]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [443]}
  - settle
  - fault: {api: kubernetes, request: POST /apis/lb.paperlb.com/*/namespaces/*/loadbalancers, effect: 403, times: always}
  - service: {name: web, ports: [80, 443]}
  - expect: {event: service/web, type: Warning, reason: SyncLoadBalancerFailed}
  - node: {remove: node-3}
  - expect: {object: loadbalancer/web, matches: {status: {targetCount: 2}}}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9000}]}}]}}}}
  - heal
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9000}, {port: 9001}]}}]}}}}
