description: The API server reports its minor version as 30+. The status is still set, with its ipMode.
tags: [upstream-fault-27]
provider: cloudscale
requires: [sim]
kubernetes: 1.30+
steps:
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ipMode: Proxy}, {ipMode: Proxy}]}}}}
