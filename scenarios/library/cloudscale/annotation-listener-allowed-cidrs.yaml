description: Only the listed clients get in. The list is edited and cleared in place, with no break for those on it.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: '["203.0.113.0/24"]'}
  - connect: {service: web, port: 80, from: 203.0.113.7, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 198.51.100.7, reaches: []}
  - settle
  - keep: {service: web, port: 80, from: 203.0.113.7}
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: '["203.0.113.0/24", "198.51.100.0/24"]'}
  - connect: {service: web, port: 80, from: 198.51.100.7, reaches: [node-1, node-2, node-3]}
  - service: {name: web, ports: [80]}
  - expect: {cloud: listeners, matches: {allowed_cidrs: []}, count: 1}
  - expect: {requests: POST /v1/load-balancers/listeners, count: 1}
