description: >-
  A backup is restored beside the original, into another namespace, with what the controller wrote. The copy must not get the original's address.
tags: [safety]
provider: equinix
steps:
  - service: {name: shop/web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - keep: {service: shop/web, port: 80}
  - service: {name: drill/web, ports: [80], annotations: {lbsim.dev/assigned-ip: "${ip.address}"}, spec: {loadBalancerIP: "${ip.address}"}}
  - wait: 1m
  - expect: {object: service/drill/web, matches: {status: {loadBalancer: {ingress: {$not: [{ip: "${ip.address}"}]}}}}, within: 10m}
