description: A hostname replaces the addresses in the status. Nothing changes in the cloud.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-force-hostname: shop.example.com}}
  - settle
  - expect:
      object: service/web
      matches: {status: {loadBalancer: {ingress: {$exactly: [{hostname: shop.example.com, ip: null}]}}}}
  - mark: built
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{hostname: null, ip: {$not: null}}]}}}}
  - settle
  - expect: {requests: WRITE /**, since: built, count: 0}
