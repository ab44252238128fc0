description: The API cannot change a monitor's type, so the monitor is replaced, and nothing else is.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-type: ping}}
  - settle
  - expect: {cloud: health-monitors, matches: {type: ping}, count: 1}
  - mark: built
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-type: http}}
  - settle
  - expect: {cloud: health-monitors, matches: {type: http, http: {url_path: /}}, count: 1}
  - expect: {requests: WRITE /v1/load-balancers/pools/**, since: built, count: 0}
  - expect: {requests: WRITE /v1/load-balancers/listeners/**, since: built, count: 0}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
