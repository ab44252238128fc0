description: A second Service lists a floating IP, spelt without its prefix. The holder carries on, and the newcomer waits.
tags: [upstream-fault-11, upstream-fault-12, smoke]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service: {name: holder, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - settle
  - keep: {service: holder, port: 80, to: "${ip.network}"}
  - service:
      name: newcomer
      ports: [443]
      annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network.address}"]'}
  - expect: {event: service/newcomer, type: Warning, message: assigned to another service}
  - expect: {log: assigned to another service}
  - node: {add: node-4}
  - connect: {service: holder, port: 80, to: "${ip.network}", reaches: [node-1, node-2, node-3, node-4]}
  - expect: {requests: PATCH /v1/floating-ips/*, count: 1}
  - release
  - delete: service/holder
  - connect: {service: newcomer, port: 443, to: "${ip.network}", reaches: [node-1, node-2, node-3, node-4]}
