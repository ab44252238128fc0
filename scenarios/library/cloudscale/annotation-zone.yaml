description: In a cluster that spans two zones, each Service says where its load balancer goes, and uses the nodes there.
tags: [annotation]
provider: cloudscale
requires: [lbsim-controller]
nodes: [{name: east, zone: rma1}, {name: west, zone: lpg1}]
steps:
  - expect: {object: node/east, matches: {spec: {providerID: {$not: null}}}}
  - expect: {object: node/west, matches: {spec: {providerID: {$not: null}}}}
  - service: {name: a, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-zone: rma1}}
  - service: {name: b, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-zone: lpg1}}
  - connect: {service: a, port: 80, reaches: [east]}
  - connect: {service: b, port: 80, reaches: [west]}
  - service: {name: undecided, ports: [80]}
  - expect: {event: service/undecided, type: Warning, message: zone}
  - expect: {cloud: load-balancers, count: 2}
