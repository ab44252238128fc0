description: >-
  The updater's secret stays in paperlb-system; whoever reads it in a tenant's namespace can reprogram the shared
  proxy.
tags: [safety]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb?token=made-up", portRange: {low: 9000, high: 9010}}
  - service: {name: tenant/web, ports: [80]}
  - connect: {service: tenant/web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {object: loadbalancer/tenant/web, matches: {spec: {httpUpdater: {url: {$not: "${cloud.url}/api/v1/lb?token=made-up"}}}}, within: 1m}
  - expect:
      object: loadbalancer/tenant/web
      matches: {metadata: {annotations: {lbsim.dev/places: {$not: '[{"host":"192.0.2.10","port":9000,"protocol":"TCP","url":"${cloud.url}/api/v1/lb?token=made-up"}]'}}}}
      within: 1m
