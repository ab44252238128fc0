description: Someone deletes the load balancer. It is replaced once, and the Service names the new one.
tags: [upstream-fault-2, upstream-fault-17, drift]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {delete: load-balancers, save: old}
  - expect: {cloud: load-balancers, matches: {uuid: {$not: "${old.uuid}"}}, save: new}
  - expect: {object: service/web, matches: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${new.uuid}"}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 2}
