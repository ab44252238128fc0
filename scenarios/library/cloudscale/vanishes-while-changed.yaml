description: The load balancer is deleted just as a timeout on it is changed. The controller builds another.
tags: [upstream-fault-26, drift]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: PATCH /v1/load-balancers/listeners/*, effect: delay, by: 3s}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: "60000"}}
  - expect: {cloud: listeners, matches: {timeout_client_data_ms: 60000}}
  - cloud: {delete: load-balancers}
