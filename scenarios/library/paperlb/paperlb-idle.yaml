description: Changes to nodes that leave the targets as they are cause no write, and neither does a restart.
tags: [upstream-fault-8]
provider: paperlb
nodes: 8
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - mark: idle
  - patch: {object: node/node-2, merge: {metadata: {labels: {team: shop}}}}
  - patch: {object: node/node-5, merge: {spec: {unschedulable: true}}}
  - controller: restart
  - settle
  - expect: {api: kubernetes, requests: WRITE /apis/lb.paperlb.com/**, since: idle, count: 0}
  - expect: {api: kubernetes, requests: WRITE /api/v1/namespaces/*/services/**, since: idle, count: 0}
