description: The monitor takes a minute to pass a member. Old members, and then the old pool, serve until it has.
tags: [live-change]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: [{name: node-1, labels: {pool: a}}, {name: node-2, labels: {pool: b}}]
steps:
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-node-selector: pool=a
        k8s.cloudscale.ch/loadbalancer-health-monitor-delay-s: "20"
        k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold: "3"
  - connect: {service: web, port: 80, reaches: [node-1]}
  - keep: {service: web, port: 80}
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: pool=b}}}}
  - connect: {service: web, port: 80, reaches: [node-2]}
  - settle
  - release
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: source_ip}}}}
  - connect: {service: web, port: 80, reaches: [node-2], for: 55s}
