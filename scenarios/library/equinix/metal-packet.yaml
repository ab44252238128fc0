description: >-
  Run as packet-ccm, the controller takes over the ConfigMap and the reservation that packet-ccm made, and keeps peers
  with the configured ASNs even when there is no Service.
tags: [mode, adoption]
provider: equinix
requires: [lbsim-controller]
controller:
  args: [--cloud-provider=packet]
  env: {PACKET_LB_CONFIGMAP: "metallb-system:pools", PACKET_LOCAL_ASN: "65010", PACKET_PEER_ASN: "65531"}
nodes: [node-1, node-2]
steps:
  - controller: stop
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [usage=packet-ccm-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}, owner: web, save: old}
  - patch:
      object: configmap/metallb-system/pools
      merge:
        data:
          config: |
            peers:
            - {my-asn: 65010, peer-asn: 65531, peer-address: 169.254.255.1,
               node-selectors: [{match-labels: {kubernetes.io/hostname: node-1}}]}
            - {my-asn: 65010, peer-asn: 65531, peer-address: 169.254.255.1,
               node-selectors: [{match-labels: {kubernetes.io/hostname: long-gone}}]}
            address-pools:
            - {name: default/web, protocol: bgp, addresses: ["${old.address}/32"], auto-assign: false}
  - hand-over: configmap/metallb-system/pools
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${old.address}"}}
  - controller: start
  - service: {name: new, ports: [80]}
  - settle
  - connect: {service: web, port: 80, to: "${old.address}", reaches: [node-1, node-2]}
  - expect: {cloud: ips, matches: {tags: [usage=packet-ccm-auto], facility: {code: da11}}, count: 1}
  - expect: {object: node/node-2, matches: {spec: {providerID: "packet://${nodes.node-2.id}"}}}
  - delete: service/web
  - delete: service/new
  - expect: {cloud: ips, count: 0}
  - node: {add: node-3}
  - expect: {object: node/node-3, matches: {metadata: {annotations: {packet.com/peer.asns: "65531"}}}}
