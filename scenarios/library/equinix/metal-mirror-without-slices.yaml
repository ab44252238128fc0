description: >-
  Upstream's role has no rule for EndpointSlices. The mirror's Endpoints are then left for Kubernetes to derive one from,
  until the role allows more.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}]
steps:
  - fault: {api: kubernetes, request: ANY /apis/discovery.k8s.io/**, effect: 403, times: always}
  - controller: restart
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - expect:
      object: &mirror endpoints/kube-system/cloud-provider-equinix-metal-kubernetes-external
      matches: {metadata: {labels: {endpointslice.kubernetes.io/skip-mirror: null}}, subsets: [{addresses: [{}]}]}
  - heal
  - expect: {object: *mirror, matches: {metadata: {labels: {endpointslice.kubernetes.io/skip-mirror: "true"}}}}
  - expect: {object: endpointslice/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {endpoints: [{}]}}
