description: The project holds a VRF range and a global address, whose records lack the usual fields. They are passed over.
tags: [upstream-fault-14]
provider: equinix
steps:
  - cloud: {create: ips, with: {type: vrf, network: 198.19.255.0, cidr: 29, vrf_id: 00000000-0000-4000-8000-000000000002}}
  - cloud: {create: ips, with: {type: global_ipv4, quantity: 1}}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
