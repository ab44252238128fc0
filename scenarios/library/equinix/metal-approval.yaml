description: A reservation that a user tagged in advance awaits approval. Its Service waits for it, and takes it along when it goes.
tags: [adoption]
provider: equinix
requires: [lbsim-controller]
cloud: {address-quota: 0}
steps:
  - expect: {object: namespace/kube-system, save: system}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=, "cluster=${system.metadata.uid}"]}, owner: web}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {requests: POST /metal/v1/projects/*/ips, count: 0}
  - cloud: {update: ips, matches: {state: pending}, with: {state: created}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - delete: service/web
  - expect: {cloud: ips, count: 0}
