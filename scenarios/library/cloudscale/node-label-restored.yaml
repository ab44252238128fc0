description: A node loses its zone label. It is copied back from the beta label at once, not at the next resync.
tags: [nodes]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - settle
  - patch: {object: node/node-1, merge: {metadata: {labels: {topology.kubernetes.io/zone: null}}}}
  - expect: {object: node/node-1, matches: {metadata: {labels: {topology.kubernetes.io/zone: rma1}}}, within: 10s}
