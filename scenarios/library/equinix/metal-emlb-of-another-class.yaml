description: A Service names a load balancer that another class's controller made under its name. It is left alone.
tags: [invalid, adoption]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
requires: [lbsim-controller]
nodes: 1
steps:
  - expect: {object: namespace/kube-system, save: system}
  - cloud:
      create: load-balancers
      with:
        metro: da
        name: usage=cloud-provider-equinix-metal-auto:service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=:cluster=${system.metadata.uid}/other
      save: theirs
  - service: {name: web, ports: [80], annotations: {equinix.com/loadbalancerID: "${theirs.id}"}}
  - settle
  - expect: {cloud: ports, count: 0}
