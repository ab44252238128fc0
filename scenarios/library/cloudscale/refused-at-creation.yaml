description: Settings that only look right get a Warning and no load balancer.
tags: [invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: networks, with: {name: back, zone: rma1, auto_create_ipv4_subnet: false}, save: network}
  - cloud: {create: subnets, with: {network: "${network.uuid}", cidr: 10.9.0.0/24}, save: subnet}
  - service: {name: blank, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: " "}}
  - service:
      name: broadcast
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${subnet.uuid}", "address": "10.9.0.255"}]'
  - settle
  - expect: {cloud: load-balancers, count: 0}
