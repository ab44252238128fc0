description: >-
  A Service is restored from a backup while the release of its old address is on its way. It gets a new address, and not
  the one that is about to go.
tags: [faults]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 1, save: old}
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - fault: {request: DELETE /metal/v1/ips/*, effect: late, by: 50s, times: always}
  - controller: start
  - expect: {cloud: ips, matches: {tags: [released=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}}
  - wait: 1s
  - controller: restart
  - service:
      {name: web, ports: [80], annotations: {lbsim.dev/assigned-ip: "${old.address}"}, spec: {loadBalancerIP: "${old.address}"}}
  - settle
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: {$not: "${old.address}"}}}}
