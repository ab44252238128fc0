description: Removing vip-addresses cannot make a load balancer public. The Service is warned, and members still follow nodes.
tags: [upstream-fault-25, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - expect: {cloud: servers, save: server}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${server.interfaces.1.addresses.0.subnet.uuid}"}]'
  - settle
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, message: k8s.cloudscale.ch/loadbalancer-vip-addresses}
  - node: {add: node-4}
  - expect: {cloud: members, count: 4}
  - expect: {requests: POST /v1/load-balancers, count: 1}
