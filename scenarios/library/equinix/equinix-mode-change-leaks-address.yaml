description: >-
  After a change to emlb, the paid address that the old mode reserved is released with its Service. (The file starts
  after the change.)
tags: [safety]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
steps:
  - service: {name: web, ports: [80]}
  - expect: {object: namespace/kube-system, save: system}
  - cloud:
      create: ips
      owner: web
      with:
        {type: public_ipv4, quantity: 1, metro: da, details: Equinix Metal Kubernetes CCM auto-generated for Load Balancer,
         tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=, "cluster=${system.metadata.uid}"]}
  - wait: 2m
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: ips, count: 0}
