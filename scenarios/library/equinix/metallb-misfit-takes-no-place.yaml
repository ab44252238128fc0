description: A Service whose address is outside the pool that it asks for takes no place under the prefix limit.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_BGP_PASS: Secret12345, METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
cloud: {max-prefix: 1}
nodes: 0
steps:
  - cloud: {create: ips, with: {metro: da, quantity: 1, tags: [team=other], type: public_ipv4}, save: found}
  - node: {add: node-1}
  - service:
      name: web
      ports: [80]
      annotations: {metallb.io/address-pool: nowhere}
      spec: {loadBalancerIP: "${found.address}"}
  - service: {name: api, ports: [80]}
