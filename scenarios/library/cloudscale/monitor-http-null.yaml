description: A template renders the HTTP options as null. The Service is told, and its neighbour is served.
tags: [upstream-fault-9, invalid]
provider: cloudscale
steps:
  - service:
      name: templated
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: "null"
  - service: {name: web, ports: [80]}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
