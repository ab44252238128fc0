description: A Service becomes a ClusterIP and a LoadBalancer again. Its released address does not come back as the user's.
tags: [upstream-fault-10, live-change]
provider: equinix
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], spec: {type: ClusterIP}}
  - expect: {cloud: ips, count: 0}
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: null}}}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
