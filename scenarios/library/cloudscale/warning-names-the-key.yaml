description: A timeout is not a number. The warning names that annotation.
tags: [upstream-fault-28, invalid]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: 50s}}
  - expect: {event: service/web, type: Warning, message: timeout-client-data-ms}
