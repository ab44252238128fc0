description: A server is deleted at the provider. Its Node is deleted once it is not ready, and its member goes too.
tags: [nodes]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {not-ready: node-3}
  - cloud: {delete: servers, matches: {name: node-3}}
  - expect: {object: node/node-3, absent: true}
  - expect: {cloud: members, count: 2}
  - connect: {service: web, port: 80, reaches: [node-1, node-2]}
