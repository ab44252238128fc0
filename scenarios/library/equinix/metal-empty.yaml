description: With no backend, a Service gets its address, and the nodes get annotations under the names that were asked for.
tags: [mode]
provider: equinix
controller:
  env:
    METAL_LOAD_BALANCER: empty://
    METAL_ANNOTATION_PEER_IP: example.com/router-{{n}}
    METAL_ANNOTATION_NETWORK_IPV4_PRIVATE: example.com/network
    METAL_ANNOTATION_EIP_METRO: example.com/metro
steps:
  - service: {name: web, ports: [80], annotations: {example.com/metro: ny}}
  - settle
  - expect: {cloud: ips, matches: {metro: {code: ny}}, count: 1}
  - expect:
      object: node/node-1
      matches: {metadata: {annotations: {example.com/router-0: 169.254.255.1, example.com/network: {$not: null}}}}
