description: The time between health checks is set, changed and reset to its default, all on one monitor.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-delay-s: "3"}}
  - settle
  - expect: {cloud: health-monitors, matches: {delay_s: 3}, save: monitor}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-delay-s: "4"}}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", delay_s: 4}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", delay_s: 2}}
