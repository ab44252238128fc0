description: A user takes the controller's tags off an address, to keep it for good. The Service keeps it too.
tags: [live-change]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - keep: {service: web, port: 80}
  - cloud: {update: ips, matches: {}, with: {tags: [keep]}}
  - expect:
      object: service/web
      matches: {metadata: {annotations: {lbsim.dev/assigned-ip: null}}, spec: {loadBalancerIP: "${ip.address}"}}
  - settle
  - release
  - delete: service/web
  - settle
  - expect: {cloud: ips, matches: {address: "${ip.address}"}, count: 1}
