description: A named port gets another number. Only its listener changes.
tags: [live-change]
provider: cloudscale
steps:
  - service: {name: web, spec: {ports: [{name: http, port: 80, nodePort: 30080}]}}
  - settle
  - mark: built
  - service: {name: web, spec: {ports: [{name: http, port: 8080, nodePort: 30080}]}}
  - connect: {service: web, port: 8080, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {cloud: listeners, count: 1}
  - expect: {requests: WRITE /v1/load-balancers/pools/**, since: built, count: 0}
  - expect: {requests: WRITE /v1/load-balancers/health-monitors/**, since: built, count: 0}
