description: >-
  With MetalLB's ${matrix.store}, ours takes over from another controller and recreates nothing. The other then takes
  back what both have built. No address moves or stops serving.
tags: [handover]
provider: equinix
cloud: ${matrix.cloud}
controller: {env: "${matrix.env}"}
matrix:
  - {name: metal-handover-configmap, store: ConfigMap, env: {}, cloud: {}, untouched: []}
  - name: metal-handover-crds
    store: custom resources
    env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
    # Upstream writes no multihop peers, which only the native backend can do without.
    cloud: {metallb-backend: native}
    untouched:
      - expect: {requests: POST /apis/metallb.io/**, api: kubernetes, since: upgrade, count: 0}
      - expect: {requests: DELETE /apis/metallb.io/**, api: kubernetes, since: upgrade, count: 0}
steps:
  - controller: use-other
  - settle
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - settle
  - expect: {cloud: ips, count: 1, save: first}
  - mark: upgrade
  - controller: use-ours
  - settle
  - expect: {requests: WRITE /metal/v1/**, since: upgrade, count: 0}
  - ${matrix.untouched}
  - service: {name: api, ports: [443]}
  - keep: {service: api, port: 443}
  - settle
  - expect: {cloud: ips, matches: {id: {$not: "${first.id}"}}, count: 1, save: second}
  - controller: use-other
  - settle
  - node: {add: node-4}
  - connect: {service: web, port: 80, to: "${first.address}", reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${first.address}"}]}}}}
  - expect: {object: service/api, matches: {status: {loadBalancer: {ingress: [{ip: "${second.address}"}]}}}}
  - expect: {cloud: ips, count: 2}
  - release
  - delete: service/api
  - expect: {cloud: ips, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
