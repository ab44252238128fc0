description: The mirror follows the API server's addresses, and edits to the mirror itself are undone.
tags: [control-plane, drift]
provider: equinix
requires: [sim, lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - settle
  - patch:
      object: endpoints/kubernetes
      merge: {subsets: [{addresses: [{ip: 198.19.0.5}, {ip: 198.19.0.6}], ports: [{name: https, port: 6443}]}]}
  - expect: {object: endpoints/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {subsets: [{addresses: {$exactly: [{ip: 198.19.0.5}, {ip: 198.19.0.6}]}}]}}
  - patch: {object: endpoints/kube-system/cloud-provider-equinix-metal-kubernetes-external, merge: {subsets: null}}
  - delete: endpointslice/kube-system/cloud-provider-equinix-metal-kubernetes-external
