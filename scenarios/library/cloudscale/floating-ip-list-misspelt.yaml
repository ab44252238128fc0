description: >-
  The holder of a floating IP gets a typo in its list. The Service that waits for that IP must not take it.
tags: [invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service: {name: holder, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - service: {name: rival, ports: [81]}
  - settle
  - keep: {service: holder, port: 80, to: "${ip.network}"}
  - service: {name: holder, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}",]'}}
  - service: {name: rival, ports: [81], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - expect: {event: service/rival, type: Warning, message: assigned to another service}
  - settle
