description: While the ConfigMap is missing or broken, a Service waits and says why. The controller does not write over it.
tags: [invalid]
provider: equinix
requires: [lbsim-controller]
steps:
  - delete: configmap/metallb-system/config
  - service: {name: web, ports: [80]}
  - settle
  - expect: {object: configmap/metallb-system/config, absent: true}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: metallb-system, name: config}, data: {config: "peers: ["}}
  - settle
  - expect: {object: configmap/metallb-system/config, matches: {data: {config: "peers: ["}}}
  - patch: {object: configmap/metallb-system/config, merge: {data: null}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
