description: How long connecting to a member may take is set, changed and reset to its default, all on one listener.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-member-connect-ms: "1000"}}
  - settle
  - expect: {cloud: listeners, matches: {timeout_member_connect_ms: 1000}, save: listener}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-member-connect-ms: "8000"}}
  - expect: {cloud: listeners, matches: {uuid: "${listener.uuid}", timeout_member_connect_ms: 8000}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: listeners, matches: {uuid: "${listener.uuid}", timeout_member_connect_ms: 5000}}
