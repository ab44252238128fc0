description: A stranger's bad file keeps nginx from serving what the updater accepts. The controller leaves it alone.
tags: [drift]
provider: paperlb
steps:
  - include: steps/config.yaml
  - cloud: {create: backends, with: {backendName: stranger, lbPort: 8000}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: backends, matches: {backendName: default_web, serving: false}, count: 1}
  - settle
  - connect: {service: web, port: 80, reaches: []}
  - cloud: {delete: backends, matches: {backendName: stranger}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
