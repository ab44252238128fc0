description: MetalLB's custom resources name every Service on every peer, and all go with the last Service.
tags: [upstream-fault-19, mode, smoke]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - service: {name: web, ports: [80]}
  - service: {name: shop/api, ports: [443]}
  - settle
  - expect: {cloud: ips, matches: {tags: [service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}, save: ip}
  - expect:
      object: ipaddresspool/metallb-system/default.web
      matches:
        metadata: {labels: {cloud-provider: equinix-metal, service-web: namespace-default}}
        spec: {addresses: {$exactly: ["${ip.address}/32"]}, autoAssign: false}
  - expect:
      object: bgppeer/metallb-system/node-1-0
      matches:
        spec:
          {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.1, sourceAddress: "${nodes.node-1.private-ip}"}
  - expect:
      object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv
      matches: {spec: {ipAddressPools: {$exactly: [default.web, shop.api]}}}
  - keep: {service: shop/api, port: 443}
  - delete: service/web
  - settle
  - connect: {service: shop/api, port: 443, reaches: [node-1, node-2, node-3]}
  - release
  - delete: service/shop/api
  - expect: {object: bgppeer/metallb-system/node-1-0, absent: true}
  - expect: {object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv, absent: true}
  - expect: {cloud: ips, count: 0}
