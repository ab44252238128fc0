description: An edit leaves the list of floating IPs unreadable. The Service can still be deleted.
tags: [upstream-fault-4, invalid]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: 192.0.2.1/32}}
  - settle
  - delete: service/web
