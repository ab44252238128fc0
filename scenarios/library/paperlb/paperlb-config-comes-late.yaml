description: A Service that was there before its config is served once the config is.
tags: [upstream-fault-5, config]
provider: paperlb
steps:
  - settle
  - service: {name: web, ports: [80]}
  - wait: 2s
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
