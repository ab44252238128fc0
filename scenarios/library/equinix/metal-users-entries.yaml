description: A user's pools, peers and other keys in the ConfigMap outlast Services and nodes that come and go.
tags: [upstream-fault-3, upstream-fault-6]
provider: equinix
steps:
  - patch:
      object: configmap/metallb-system/config
      merge:
        data:
          notes: kept by hand
          config: |
            bgp-communities: {quiet: "65535:65282"}
            bfd-profiles: [{name: fast, receive-interval: 100}]
            peers:
            - {my-asn: 64512, peer-asn: 64513, peer-address: 192.0.2.253, bfd-profile: fast, ebgp-multihop: true,
               keepalive-time: 10s, node-selectors: [{match-labels: {kubernetes.io/hostname: office}}]}
            address-pools:
            - {name: office, protocol: bgp, addresses: [203.0.113.252/31], bgp-advertisements: [{communities: [quiet]}]}
            - {name: spare, protocol: bgp, addresses: [203.0.113.254/32], auto-assign: false}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - node: {remove: node-3}
  - controller: restart
  - settle
  - delete: service/web
  - settle
  - expect: {object: configmap/metallb-system/config, matches: {data: {notes: kept by hand}}}
