description: The release of a vanished Service's address is interrupted, and an invalid Service takes its name. The release is finished.
tags: [invalid, faults]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - fault: {request: DELETE /metal/v1/ips/*, effect: 503, times: always, optional: true}
  - controller: start
  - expect: {cloud: ips, matches: {tags: [released=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
  - wait: 5s
  - heal
  - expect: {cloud: ips, count: 0}
