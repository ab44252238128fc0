description: How many failed checks take a member out is set, changed and reset to its default, all on one monitor.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-down-threshold: "5"}}
  - settle
  - expect: {cloud: health-monitors, matches: {down_threshold: 5}, save: monitor}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-down-threshold: "2"}}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", down_threshold: 2}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", down_threshold: 3}}
