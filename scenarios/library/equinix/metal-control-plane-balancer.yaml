description: The user's load balancer leads to the API server. It and its other ports outlast the mirror's deletion.
tags: [upstream-fault-24, control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env:
    METAL_LOAD_BALANCER: emlb:///da
    METAL_LOAD_BALANCER_ID: loadbal-control-plane-0000001
    METAL_API_SERVER_PORT: "8443"
steps:
  - cloud: {create: load-balancers, with: {id: loadbal-control-plane-0000001, name: front, metro: da}, save: front}
  - cloud: {create: ports, with: {loadbalancer_id: "${front.id}", name: ssh, number: 22}}
  - connect: {service: kube-system/cloud-provider-equinix-metal-kubernetes-external, port: 8443, reaches: [node-1, node-2, node-3]}
  - expect: {object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external, save: first}
  - delete: service/kube-system/cloud-provider-equinix-metal-kubernetes-external
  - expect: {object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {metadata: {uid: {$not: "${first.metadata.uid}"}}}}
  - settle
  - connect: {service: kube-system/cloud-provider-equinix-metal-kubernetes-external, port: 8443, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: load-balancers, count: 1}
  - expect: {cloud: ports, count: 2}
