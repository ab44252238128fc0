description: For kube-vip, the selected nodes get a BGP session and the annotations that it reads.
tags: [mode]
provider: equinix
controller:
  env:
    METAL_LOAD_BALANCER: kube-vip://
    METAL_BGP_NODE_SELECTOR: role=edge
    METAL_LOCAL_ASN: "65010"
    METAL_BGP_PASS: Secret12345
nodes: [{name: edge-1, labels: {role: edge}}, {name: edge-2, labels: {role: edge}}, worker]
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [edge-1, edge-2]}
  - expect:
      object: node/edge-1
      matches:
        metadata:
          annotations:
            metal.equinix.com/bgp-peers-0-node-asn: "65010"
            metal.equinix.com/bgp-peers-1-peer-ip: 169.254.255.2
            metal.equinix.com/bgp-peers-1-bgp-pass: U2VjcmV0MTIzNDU=
  - expect: {cloud: bgp-sessions, count: 2}
  - delete: service/web
  - expect: {cloud: ips, count: 0}
