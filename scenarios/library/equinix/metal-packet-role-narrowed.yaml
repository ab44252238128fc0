description: packet-ccm's role loses the right to read Namespaces. A Service keeps its address.
tags: [faults]
provider: equinix
requires: [lbsim-controller]
controller: {args: [--cloud-provider=packet]}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - fault: {api: kubernetes, request: GET /api/v1/namespaces/kube-system, effect: 403}
  - controller: restart
  - settle
  - expect: {cloud: ips, count: 1}
