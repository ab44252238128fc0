description: Someone renumbers the mirror's port. It is put back.
tags: [control-plane, live-change]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: ip}
  - settle
  - expect: {object: endpoints/kubernetes, save: api}
  - patch:
      object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external
      merge: {spec: {ports: [{name: https, port: 443, targetPort: 6443}]}}
  - expect:
      object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external
      matches: {spec: {ports: [{port: "${api.subsets.0.ports.0.port}"}]}}
