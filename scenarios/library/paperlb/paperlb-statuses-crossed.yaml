description: Two Services show each other's port, as after a restore. Each gets its own back.
tags: [ports, drift]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - settle
  - service: {name: b, ports: [80]}
  - settle
  - controller: stop
  - patch:
      object: service/a
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001, protocol: TCP}]}]}}}
  - patch:
      object: service/b
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000, protocol: TCP}]}]}}}
  - controller: start
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9000}]}}]}}}}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9001}]}}]}}}}
