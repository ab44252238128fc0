description: Another program keeps emptying the status. The controller restores it, but does not race for it.
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - mark: contested
  - repeat:
      times: 4
      steps:
        - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
        - wait: 500ms
  - expect: {api: kubernetes, requests: PATCH /api/v1/namespaces/default/services/web/status, since: contested, at-most: 1}
  - settle
