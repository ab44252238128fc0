description: The project has room for one address. The second Service is told, and is served once the first is gone.
provider: cloudscale
cloud: {address-quota: 1}
steps:
  - service: {name: first, ports: [80]}
  - settle
  - service: {name: second, ports: [80]}
  - expect: {event: service/second, type: Warning}
  - delete: service/first
  - connect: {service: second, port: 80, reaches: [node-1, node-2, node-3]}
