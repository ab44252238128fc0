description: A second Service lists a floating IP that another holds. The holder still follows its nodes.
tags: [upstream-fault-11]
provider: cloudscale
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service: {name: holder, ports: [80], annotations: &ip {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - settle
  - service: {name: newcomer, ports: [443], annotations: *ip}
  - expect: {event: service/newcomer, type: Warning}
  - node: {add: node-4}
  - connect: {service: holder, port: 80, to: "${ip.network}", reaches: [node-1, node-2, node-3, node-4]}
