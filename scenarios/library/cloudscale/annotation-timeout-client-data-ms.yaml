description: How long a client may be idle is set, changed and reset to its default, all on one listener.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: "120000"}}
  - settle
  - expect: {cloud: listeners, matches: {timeout_client_data_ms: 120000}, save: listener}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: "30000"}}
  - expect: {cloud: listeners, matches: {uuid: "${listener.uuid}", timeout_client_data_ms: 30000}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: listeners, matches: {uuid: "${listener.uuid}", timeout_client_data_ms: 50000}}
