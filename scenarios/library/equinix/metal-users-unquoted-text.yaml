description: A user's passwords and labels look like numbers and booleans. They stay as they were written.
tags: [upstream-fault-6]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - patch:
      object: configmap/metallb-system/config
      merge:
        data:
          config: |
            peers:
            - my-asn: 64512
              peer-asn: 64513
              peer-address: 192.0.2.253
              password: 0123456
              node-selectors: [{match-labels: {bgp: on, rack: 01, revision: 1.10}}]
            - {my-asn: 64512, peer-asn: 64513, peer-address: 192.0.2.252, password: 123456789012345678901234}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
