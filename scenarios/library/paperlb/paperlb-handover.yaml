description: >-
  Ours takes over from another controller and recreates nothing. The other then takes back what both have built. No port
  moves or stops serving.
tags: [handover]
provider: paperlb
steps:
  - controller: use-other
  - include: steps/config.yaml
  - settle
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - service: {name: dns, ports: [53/udp]}
  - keep: {service: dns, port: 53/udp}
  - settle
  - mark: upgrade
  - controller: use-ours
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ipMode: Proxy, ports: [{port: 9000}]}]}}}}
  - expect: {requests: DELETE /api/v1/lb, since: upgrade, count: 0}
  - expect: {requests: POST /apis/lb.paperlb.com/**, api: kubernetes, since: upgrade, count: 0}
  - expect: {requests: DELETE /apis/lb.paperlb.com/**, api: kubernetes, since: upgrade, count: 0}
  - service: {name: api, ports: [443]}
  - keep: {service: api, port: 443}
  - settle
  - controller: use-other
  - node: {add: node-4}
  - connect: {service: api, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - expect: {object: service/dns, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - expect: {object: service/api, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9002}]}]}}}}
  - release
  - delete: service/api
  - expect: {cloud: backends, matches: {}, count: 2}
