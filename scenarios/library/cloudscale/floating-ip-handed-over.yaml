description: >-
  A floating IP goes to the Service that waits for it as soon as the holder drops it or is deleted, and not a resync later.
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service: {name: blue, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - service: {name: green, ports: [81]}
  - settle
  - service: {name: green, ports: [81], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - expect: {event: service/green, type: Warning, message: "another service, default/blue"}
  - service: {name: blue, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '[]'}}
  - connect: {service: green, port: 81, to: "${ip.network}", reaches: [node-1], within: 10s}
  - service: {name: blue, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - expect: {event: service/blue, type: Warning, message: "another service, default/green"}
  - delete: service/green
  - connect: {service: blue, port: 80, to: "${ip.network}", reaches: [node-1], within: 10s}
