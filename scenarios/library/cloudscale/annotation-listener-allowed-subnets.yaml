description: Nodes on two private networks are members twice, unless the Service picks one subnet.
tags: [annotation, live-change]
provider: cloudscale
nodes: [{name: node-1, private-networks: 2}, {name: node-2, private-networks: 2}]
steps:
  - expect: {cloud: servers, save: server}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: members, count: 4}
  - keep: {service: web, port: 80}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-listener-allowed-subnets: '["${server.interfaces.2.addresses.0.subnet.uuid}"]'
  - expect: {cloud: members, count: 2}
  - expect: {cloud: members, matches: {subnet: {uuid: "${server.interfaces.2.addresses.0.subnet.uuid}"}}, count: 2}
