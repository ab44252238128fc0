description: >-
  The release of a vanished Service's address is interrupted, and a Service that awaits approval takes its name. The release
  is finished.
tags: [adoption, faults]
provider: equinix
requires: [sim, lbsim-controller]
cloud: {address-quota: 1}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - fault: {request: DELETE /metal/v1/ips/*, effect: 503, times: always, optional: true}
  - controller: start
  - expect: {cloud: ips, matches: {tags: [released=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}, save: old}
  - expect: {object: namespace/kube-system, save: system}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=, "cluster=${system.metadata.uid}"]}, owner: web}
  - service: {name: web, ports: [80]}
  - wait: 5s
  - heal
  - expect: {cloud: ips, matches: {id: "${old.id}"}, count: 0}
