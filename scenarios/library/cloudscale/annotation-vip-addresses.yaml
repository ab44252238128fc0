description: A private load balancer gets the address that the Service asks for, and no public one.
tags: [annotation]
provider: cloudscale
steps:
  - expect: {cloud: servers, save: server}
  - cloud:
      create: networks
      with: {name: office, zone: "${server.zone.slug}", auto_create_ipv4_subnet: false}
      save: network
  - cloud: {create: subnets, with: {network: "${network.uuid}", cidr: 10.77.0.0/24}, save: subnet}
  - service:
      name: intranet
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${subnet.uuid}", "address": "10.77.0.10"}]'}
  - expect: {object: service/intranet, matches: {status: {loadBalancer: {ingress: {$exactly: [{ip: 10.77.0.10}]}}}}}
  - connect: {service: intranet, port: 80, from: 10.77.0.20, reaches: [node-1, node-2, node-3]}
