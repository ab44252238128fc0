description: >-
  After a change to the mode `disabled`, a Service keeps what it has. When it is deleted, it goes, and so does its
  address. (The file starts after the change.)
tags: [mode, safety]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: disabled}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - expect: {object: namespace/kube-system, save: system}
  - cloud:
      create: ips
      owner: web
      with:
        type: public_ipv4
        quantity: 1
        metro: da
        details: Equinix Metal Kubernetes CCM auto-generated for Load Balancer
        tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=, "cluster=${system.metadata.uid}"]
  - patch:
      object: service/web
      merge: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup], annotations: {lbsim.dev/equinix: "1"}}}
  - expect: {cloud: ips, count: 1, for: 5s}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: ips, count: 0}
