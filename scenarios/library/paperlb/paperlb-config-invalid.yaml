description: Each flaw in a config is named. What is being served stays, and goes on following the nodes.
tags: [config]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {portRange: {low: 9011}}}}
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig, message: 9011-9010}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: no host}}}
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig, message: "no host"}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: ftp}}}
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig, message: URL}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
