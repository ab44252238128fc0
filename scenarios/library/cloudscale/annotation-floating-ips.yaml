description: Floating IPs are pointed at the load balancer, stay when they are no longer listed, and outlive it.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: first}
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: second}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${first.network}"]'}}
  - connect: {service: web, port: 80, to: "${first.network}", reaches: [node-1, node-2, node-3]}
  - keep: {service: web, port: 80, to: "${first.network}"}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${second.network}"]'}}
  - connect: {service: web, port: 80, to: "${second.network}", reaches: [node-1, node-2, node-3]}
  - settle
  - release
  - delete: service/web
  - expect: {cloud: floating-ips, matches: {load_balancer: null}, count: 2}
