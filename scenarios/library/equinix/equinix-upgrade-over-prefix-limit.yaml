description: >-
  max_prefix is per server, and under Local each node announces only its own pods' addresses. An upgrade withdraws
  none that is served.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
cloud: {max-prefix: 1}
steps:
  - controller: stop
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: a}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: b}
  # MetalLB shows an address only while a pool has it.
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata:
        namespace: metallb-system
        name: default.a
        labels: {cloud-provider: equinix-metal, service-a: namespace-default}
      spec: {addresses: ["${a.address}/32"], autoAssign: false}
  - hand-over: ipaddresspool/metallb-system/default.a
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata:
        namespace: metallb-system
        name: default.b
        labels: {cloud-provider: equinix-metal, service-b: namespace-default}
      spec: {addresses: ["${b.address}/32"], autoAssign: false}
  - hand-over: ipaddresspool/metallb-system/default.b
  - service: {name: a, ports: [80], pods: [node-1], spec: {externalTrafficPolicy: Local, loadBalancerIP: "${a.address}"}}
  - service: {name: b, ports: [80], pods: [node-2], spec: {externalTrafficPolicy: Local, loadBalancerIP: "${b.address}"}}
  - patch: {object: service/a, merge: {status: {loadBalancer: {ingress: [{ip: "${a.address}"}]}}}}
  - patch: {object: service/b, merge: {status: {loadBalancer: {ingress: [{ip: "${b.address}"}]}}}}
  - controller: start
  - wait: 1m
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: "${a.address}"}]}}}, within: 1m}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: "${b.address}"}]}}}, within: 1m}
