description: >-
  A target's name does not resolve on the proxy. nginx would then load no change for anybody, so it is not pushed.
tags: [drop-in]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9099}}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: database}
      spec: {host: 192.0.2.10, port: 5432, protocol: TCP, httpUpdater: {url: "${cloud.url}/api/v1/lb"}, targets: [{host: db.shop.svc.cluster.local, port: 5432}]}
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
