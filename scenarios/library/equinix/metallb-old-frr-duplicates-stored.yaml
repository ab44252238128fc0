description: >-
  Peers for each node have got past the webhook, so that FRR up to 0.15 takes none of them. They are merged,
  although nothing else needs a write.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
cloud: {metallb-backend: frr-0.15}
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - node: {add: node-2}
  - delete: bgppeer/metallb-system/node-1-0
  - delete: bgppeer/metallb-system/node-1-1
  - apply:
      apiVersion: metallb.io/v1beta2
      kind: BGPPeer
      metadata: {namespace: metallb-system, name: node-1-0, labels: {cloud-provider: equinix-metal}}
      spec:
        {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.1, sourceAddress: "${nodes.node-1.private-ip}", ebgpMultiHop: true,
         nodeSelectors: [{matchLabels: {kubernetes.io/hostname: node-1}},
           &mark {matchLabels: {nomatch.metal.equinix.com/service-namespace: default, nomatch.metal.equinix.com/service-name: web}}]}
  - apply:
      apiVersion: metallb.io/v1beta2
      kind: BGPPeer
      metadata: {namespace: metallb-system, name: node-1-1, labels: {cloud-provider: equinix-metal}}
      spec:
        {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.2, sourceAddress: "${nodes.node-1.private-ip}", ebgpMultiHop: true,
         nodeSelectors: [{matchLabels: {kubernetes.io/hostname: node-1}}, *mark]}
  - apply:
      apiVersion: metallb.io/v1beta2
      kind: BGPPeer
      metadata: {namespace: metallb-system, name: node-2-0, labels: {cloud-provider: equinix-metal}}
      spec:
        {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.1, sourceAddress: "${nodes.node-2.private-ip}", ebgpMultiHop: true,
         nodeSelectors: [{matchLabels: {kubernetes.io/hostname: node-2}}, *mark]}
  - apply:
      apiVersion: metallb.io/v1beta2
      kind: BGPPeer
      metadata: {namespace: metallb-system, name: node-2-1, labels: {cloud-provider: equinix-metal}}
      spec:
        {myASN: 65000, peerASN: 65530, peerAddress: 169.254.255.2, sourceAddress: "${nodes.node-2.private-ip}", ebgpMultiHop: true,
         nodeSelectors: [{matchLabels: {kubernetes.io/hostname: node-2}}, *mark]}
  - controller: start
  - connect: {service: web, port: 80, reaches: [node-1, node-2], within: 1m}
