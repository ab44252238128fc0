description: >-
  A controller with a class serves only Services of that class. It leaves alone what the cluster's other controller
  reserved, even for a name that no Service has.
tags: [mode]
provider: equinix
requires: [lbsim-controller]
controller:
  args: [--load-balancer-class=example.com/ours]
nodes: 1
steps:
  - expect: {object: namespace/kube-system, save: system}
  - cloud:
      create: ips
      with:
        type: public_ipv4
        quantity: 1
        metro: da
        details: Equinix Metal Kubernetes CCM auto-generated for Load Balancer
        tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=, "cluster=${system.metadata.uid}"]
      save: theirs
  - service: {name: plain, ports: [80]}
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/ours}}
  - settle
  - expect: {cloud: ips, matches: {tags: ["cluster=${system.metadata.uid}/example.com/ours"]}, count: 1, save: ours}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${ours.address}"}]}}}}
  - expect: {object: service/plain, matches: {metadata: {finalizers: []}, spec: {loadBalancerIP: null}}}
  - delete: service/web
  - settle
  - controller: restart
  - settle
  - expect: {cloud: ips, count: 1}
  - expect: {cloud: ips, matches: {id: "${theirs.id}"}, count: 1}
