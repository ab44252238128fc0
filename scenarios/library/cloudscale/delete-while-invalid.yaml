description: A Service's annotations go bad. It keeps serving, and can still be deleted.
tags: [upstream-fault-4, invalid]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: vip, k8s.cloudscale.ch/loadbalancer-floating-ips: "[192.0.2.1"}
  - expect: {event: service/web, type: Warning, reason: SyncLoadBalancerFailed}
  - settle
  - release
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, count: 0}
