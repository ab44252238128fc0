description: >-
  nginx may read a file while the updater rewrites it. So pushes keep their distance: at a resync, at a restart and
  when a node joins. An updater that has lost its files still gets them back.
tags: [drop-in]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9099}}
  - service: {name: web-1, ports: [80]}
  - service: {name: web-2, ports: [80]}
  - service: {name: web-3, ports: [80]}
  - service: {name: web-4, ports: [80]}
  - service: {name: web-5, ports: [80]}
  - service: {name: web-6, ports: [80]}
  - settle
  - keep: {service: web-1, port: 80}
  - keep: {service: web-2, port: 80}
  - keep: {service: web-3, port: 80}
  - keep: {service: web-4, port: 80}
  - keep: {service: web-5, port: 80}
  - keep: {service: web-6, port: 80}
  - wait: 3s
  - controller: restart
  - settle
  - node: {add: node-4}
  - settle
  - release
  - cloud: {delete: backends, matches: {}}
  - expect: {cloud: backends, matches: {serving: true}, count: 6, within: 90s}
