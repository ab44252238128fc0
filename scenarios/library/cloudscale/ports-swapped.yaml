description: Two named ports swap numbers, so each new listener needs the port of an old one.
tags: [upstream-fault-19, live-change]
provider: cloudscale
steps:
  - service:
      name: web
      spec: {ports: [{name: blue, port: 80, nodePort: 30080}, {name: green, port: 81, nodePort: 30081}]}
  - settle
  - service:
      name: web
      spec: {ports: [{name: blue, port: 81, nodePort: 30080}, {name: green, port: 80, nodePort: 30081}]}
  - expect: {cloud: listeners, matches: {protocol_port: 81, pool: {name: tcp/blue}}}
  - expect: {cloud: listeners, matches: {protocol_port: 80, pool: {name: tcp/green}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 81, reaches: [node-1, node-2, node-3]}
