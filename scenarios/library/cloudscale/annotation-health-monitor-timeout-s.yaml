description: How long a health check may take is set, changed and reset to its default, all on one monitor.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-timeout-s: "2"}}
  - settle
  - expect: {cloud: health-monitors, matches: {timeout_s: 2}, save: monitor}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-timeout-s: "3"}}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", timeout_s: 3}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: health-monitors, matches: {uuid: "${monitor.uuid}", timeout_s: 1}}
