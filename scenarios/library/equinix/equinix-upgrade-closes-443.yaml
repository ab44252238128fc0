description: >-
  An upgrade keeps port 443, on which upstream's mirror serves the API, and adds 6443 beside it.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "kube-vip://", METAL_EIP_TAG: api}}
nodes: [{name: cp-1, control-plane: true}]
steps:
  - controller: stop
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: eip}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {namespace: kube-system, name: cloud-provider-equinix-metal-kubernetes-external}
      spec: {type: LoadBalancer, loadBalancerIP: "${eip.address}", ports: [{name: https, port: 443, targetPort: 6443}]}
  - controller: start
  - wait: 1m
  - expect: {object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {spec: {ports: [{port: 443}]}}, within: 1m}
