description: >-
  A private load balancer has no IPv6 address, and the API refuses a range for one. The others still hold.
tags: [drop-in]
provider: cloudscale
steps:
  - expect: {cloud: subnets, save: subnet}
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${subnet.uuid}"}]'}
      spec: {loadBalancerSourceRanges: [192.0.2.0/24, "2001:db8::/32"]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 198.51.100.1, reaches: []}
