description: The allowed subnets match no node. The members stay as they are, and the Service is warned.
tags: [upstream-fault-14]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-subnets: '["00000000-0000-4000-8000-000000000001"]'}
  - expect: {event: service/web, type: Warning}
  - settle
  - expect: {cloud: members, count: 3}
