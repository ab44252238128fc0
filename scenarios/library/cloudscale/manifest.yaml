description: An ordinary Deployment and Service, applied from a file, served on both addresses and deleted.
tags: [smoke]
provider: cloudscale
steps:
  - apply: files/shop.yaml
  - connect: {service: shop/storefront, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: load-balancers, save: lb}
  - connect:
      service: shop/storefront
      port: 80
      from: 2001:db8:ffff::7
      to: ${lb.vip_addresses.1.address}
      reaches: [node-1, node-2, node-3]
  - expect: {event: service/shop/storefront, type: Normal, reason: EnsuredLoadBalancer}
  - delete: service/shop/storefront
  - expect: {object: service/shop/storefront, absent: true}
  - expect: {cloud: load-balancers, count: 0}
