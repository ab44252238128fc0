description: Under the Local policy every node is a member, but only those with a pod pass the check. The pool outlasts the switch.
tags: [live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], pods: [node-2]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - service: {name: web, ports: [80], pods: [node-2], spec: {externalTrafficPolicy: Local}}
  - expect: {object: service/web, save: web}
  - settle
  - expect: {cloud: members, matches: {monitor_port: "${web.spec.healthCheckNodePort}"}, count: 3}
  - expect: {cloud: health-monitors, matches: {type: http, http: {url_path: /livez, version: "1.0"}}}
  - connect: {service: web, port: 80, reaches: [node-2]}
  - service: {name: web, ports: [80], pods: [node-2], spec: {externalTrafficPolicy: Cluster}}
  - expect: {cloud: health-monitors, matches: {type: tcp}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {requests: POST /v1/load-balancers/pools, count: 1}
