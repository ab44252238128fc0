description: >-
  The control plane's address goes to a healthy node, listens where it is probed, gets no MetalLB pool, and leaves a node
  that stops or is cordoned.
tags: [upstream-fault-27, control-plane]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true", METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}, worker]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - expect: {object: service/kubernetes, save: source}
  - expect: {object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {spec: {ports: [{port: "${source.spec.ports.0.targetPort}"}]}}}
  - settle
  - expect: {object: ipaddresspool/metallb-system/kube-system.cloud-provider-equinix-metal-kubernetes-external, absent: true}
  - node: {stop: cp-1}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-2.id}"}}]}}
  - node: {start: cp-1}
  - patch: {object: node/cp-2, merge: {spec: {unschedulable: true}}}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-1.id}"}}]}}
  - expect: {cloud: ips, count: 1}
