description: Two ports swap their names, and keep their numbers and node ports. The pools are renamed, and no connection is lost.
tags: [live-change]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, spec: {ports: [{name: a, port: 443, nodePort: 30443}, {name: b, port: 53, nodePort: 30053}]}}
  - settle
  - keep: {service: web, port: 443}
  - service: {name: web, spec: {ports: [{name: a, port: 53, nodePort: 30053}, {name: b, port: 443, nodePort: 30443}]}}
  - settle
  - expect: {requests: DELETE /**, count: 0}
