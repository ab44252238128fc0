description: >-
  The user's own peer to Equinix's router stays, although it looks like one of packet-ccm's.
tags: [safety]
provider: equinix
steps:
  - patch:
      object: configmap/metallb-system/config
      merge: &mine
        data:
          config: |
            peers:
            - {my-asn: 65000, peer-asn: 65530, peer-address: 169.254.255.1, node-selectors: [{match-labels: {kubernetes.io/hostname: node-1}}]}
  - wait: 3m
  - expect: {object: configmap/metallb-system/config, matches: *mine, within: 1m}
