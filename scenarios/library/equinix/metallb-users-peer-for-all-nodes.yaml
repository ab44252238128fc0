description: >-
  The user has a peer of their own for one router. FRR would refuse a second one for it, so none is made.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - apply:
      apiVersion: metallb.io/v1beta2
      kind: BGPPeer
      metadata: {namespace: metallb-system, name: by-hand}
      spec: {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.1, ebgpMultiHop: true}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
