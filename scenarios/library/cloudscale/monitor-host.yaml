description: A monitor's Host header is written once. The API cannot clear it, so removing it takes a new monitor.
tags: [upstream-fault-20, live-change]
provider: cloudscale
steps:
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"host": "shop.example.com"}'
  - settle
  - expect: {cloud: health-monitors, matches: {http: {host: shop.example.com}}}
  - node: {add: node-4}
  - settle
  - expect: {requests: PATCH /v1/load-balancers/health-monitors/*, count: 0}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-type: http}}
  - expect: {cloud: health-monitors, matches: {type: http, http: {host: null}}}
