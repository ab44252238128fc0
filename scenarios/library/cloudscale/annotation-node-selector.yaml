description: Only the selected nodes are members. A selector that matches none empties the pool, with a warning.
tags: [annotation, live-change]
provider: cloudscale
nodes: [{name: edge-1, labels: {role: edge}}, {name: app-1, labels: {role: app}}, plain]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: role=edge}}
  - connect: {service: web, port: 80, reaches: [edge-1]}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: "role in (edge, app)"}}
  - connect: {service: web, port: 80, reaches: [edge-1, app-1]}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: "!role"}}
  - connect: {service: web, port: 80, reaches: [plain]}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: role=gpu}}
  - expect: {event: service/web, type: Warning, reason: NoValidNodes}
  - expect: {cloud: members, count: 0}
