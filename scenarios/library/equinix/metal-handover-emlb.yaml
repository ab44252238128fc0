description: >-
  With managed load balancers, ours takes over from another controller and writes nothing to them. The other then takes
  back what both have built. No address moves or stops serving.
tags: [handover]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - controller: use-other
  - settle
  - service: {name: web, ports: [80, 443]}
  - keep: {service: web, port: 80}
  - settle
  - expect: {cloud: load-balancers, count: 1, save: first}
  - mark: upgrade
  - controller: use-ours
  - settle
  - expect: {requests: WRITE /v1/**, since: upgrade, count: 0}
  - service: {name: api, ports: [443]}
  - keep: {service: api, port: 443}
  - settle
  - expect: {cloud: load-balancers, matches: {id: {$not: "${first.id}"}}, count: 1, save: second}
  - controller: use-other
  - settle
  - node: {add: node-4}
  - connect: {service: api, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${first.ips.0}"}]}}}}
  - expect: {object: service/api, matches: {status: {loadBalancer: {ingress: [{ip: "${second.ips.0}"}]}}}}
  - release
  - delete: service/api
  - expect: {cloud: load-balancers, count: 1}
