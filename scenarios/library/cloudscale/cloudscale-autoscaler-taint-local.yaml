description: >-
  Under Local, the autoscaler's taint does not cut off a pod that has not been evicted yet.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], pods: [node-1], spec: {externalTrafficPolicy: Local}}
  - settle
  - keep: {service: web, port: 80}
  - patch: {object: node/node-1, merge: {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}}
  - wait: 1m
