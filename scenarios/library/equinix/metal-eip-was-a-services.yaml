description: The control plane's tag is put on the address of a Service, which is then deleted. The address stays.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [cp-1, cp-2]}
  - expect: {cloud: ips, save: ip}
  - controller: stop
  - cloud: {update: ips, matches: {}, with: {tags: [api, "${ip.tags.0}", "${ip.tags.1}", "${ip.tags.2}"]}}
  - delete: service/web
  # Once the mirror names the address, that alone keeps it.
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/kube-system/services/*, effect: 503, times: always}
  - controller: start
  - expect: {object: service/web, absent: true}
  - heal
  - settle
  - expect: {cloud: ips, matches: {address: "${ip.address}"}, count: 1}
