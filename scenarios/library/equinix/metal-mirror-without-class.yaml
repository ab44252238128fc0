description: Upstream left a mirror without a class. A controller that has one keeps it up to date.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  args: [--load-balancer-class=example.com/ours]
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - controller: stop
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: ip}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {namespace: kube-system, name: cloud-provider-equinix-metal-kubernetes-external}
      spec: {type: LoadBalancer, loadBalancerIP: "${ip.address}", ports: [{name: https, port: 6443, targetPort: 6443}]}
  - controller: start
