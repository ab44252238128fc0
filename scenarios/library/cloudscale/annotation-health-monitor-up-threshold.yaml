description: How many good checks bring a member back is set, changed and reset to its default, all on one monitor.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold: "1"}}
  - settle
  - expect: {cloud: health-monitors, matches: {up_threshold: 1}, save: monitor}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold: "3"}}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", up_threshold: 3}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", up_threshold: 2}}
