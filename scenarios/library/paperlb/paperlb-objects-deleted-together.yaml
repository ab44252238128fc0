description: Both objects of a Service are deleted by hand, and one goes later. Each port comes back on its own number.
tags: [objects, drift]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [443]}
  - settle
  - service: {name: web, ports: [80, 443]}
  - settle
  # Stopped, so that it sees both deletions at once.
  - controller: stop
  - delete: loadbalancer/web
  - delete: loadbalancer/web.2
  - fault: {request: DELETE /api/v1/lb, effect: delay, by: 1s, skip: 1}
  - controller: start
  - settle
  - expect: {object: service/web, matches: {}, save: web}
  - expect: {cloud: backends, matches: {lbPort: 9001, upstreamServers: [{port: "${web.spec.ports.0.nodePort}"}]}}
  - expect: {cloud: backends, matches: {lbPort: 9000, upstreamServers: [{port: "${web.spec.ports.1.nodePort}"}]}}
