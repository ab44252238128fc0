description: Ports come and go around one that stays, and that one is never touched.
tags: [live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [443, 80]}
  - settle
  - expect: {cloud: listeners, matches: {protocol_port: 443}, save: https}
  - keep: {service: web, port: 443}
  - service: {name: web, ports: [443, 8443]}
  - connect: {service: web, port: 8443, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: listeners, matches: {protocol_port: 80}, count: 0}
  - expect: {cloud: pools, count: 2}
  - expect: {cloud: listeners, matches: {uuid: "${https.uuid}"}}
