description: A lent load balancer gets a name that only begins as upstream's do. It is still given back.
tags: [safety]
requires: [lbsim-controller]
provider: cloudscale
nodes: 0
steps:
  - cloud: {create: load-balancers, with: {flavor: lb-standard, name: spare, zone: rma1}, owner: web, save: spare}
  - node: {add: node-1}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-name: k8s-service-web
        k8s.cloudscale.ch/loadbalancer-uuid: "${spare.uuid}"
  - settle
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${spare.uuid}"}
      spec: {type: ClusterIP}
