description: >-
  The user's text, comments included, is as it was once the controller's entries have come and gone.
tags: [safety]
provider: equinix
steps:
  - patch:
      object: configmap/metallb-system/config
      merge: &mine
        data:
          config: |
            address-pools:
            # Allow-listed at the bank: never release.
            - {name: office, protocol: layer2, auto-assign: false, addresses: [203.0.113.252/31]}
  - service: {name: web, ports: [80]}
  - settle
  - delete: service/web
  - settle
  - expect: {object: configmap/metallb-system/config, matches: *mine, within: 1m}
