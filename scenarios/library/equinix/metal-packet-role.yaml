description: >-
  packet-ccm's role cannot read Namespaces, so the Service default/kubernetes names the cluster. What was tagged with that
  stays the controller's once the role allows more.
tags: [adoption]
provider: equinix
requires: [lbsim-controller]
controller:
  args: [--cloud-provider=packet]
nodes: 1
steps:
  - fault: {api: kubernetes, request: GET /api/v1/namespaces/kube-system, effect: 403, times: always}
  - controller: restart
  - expect: {object: service/kubernetes, save: source}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - expect: {cloud: ips, matches: {tags: ["cluster=${source.metadata.uid}"]}, count: 1}
  - heal
  - controller: restart
  - delete: service/web
  - expect: {cloud: ips, count: 0}
