description: A user edits the ConfigMap while the controller's write is on its way. Neither edit is lost.
tags: [upstream-fault-5, faults]
provider: equinix
steps:
  - settle
  - fault: {api: kubernetes, request: WRITE /api/v1/namespaces/*/configmaps/*, effect: late, by: 6s}
  - service: {name: web, ports: [80]}
  - expect: {cloud: bgp-sessions, count: 3}
  - wait: 3s
  - patch:
      object: configmap/metallb-system/config
      merge: {data: {config: "address-pools: [{name: office, protocol: layer2, addresses: [203.0.113.252/31]}]"}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
