description: >-
  The operator vouches for the names of targets, so they are pushed.
tags: [drop-in]
provider: paperlb
requires: [lbsim-controller]
controller: {args: [--allow-target-names]}
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: database}
      spec: {host: 192.0.2.10, port: 5432, protocol: TCP, httpUpdater: {url: "${cloud.url}/api/v1/lb"}, targets: [{host: db.example.com, port: 5432}]}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: db.example.com}], serving: true}}
