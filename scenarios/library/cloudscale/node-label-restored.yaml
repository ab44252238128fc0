description: A node loses its zone label, and another is tainted as uninitialised again. Both are put right at once.
tags: [nodes]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - settle
  - patch: {object: node/node-1, merge: {metadata: {labels: {topology.kubernetes.io/zone: null}}}}
  - expect: {object: node/node-1, matches: {metadata: {labels: {topology.kubernetes.io/zone: rma1}}}, within: 10s}
  - patch:
      object: node/node-2
      merge: {spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}}
  - expect: {object: node/node-2, matches: {spec: {taints: null}}, within: 10s}
