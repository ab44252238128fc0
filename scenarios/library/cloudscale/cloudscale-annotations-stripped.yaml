description: >-
  An operator removes every annotation that it does not know, twice a second. The controller backs off, as it does for a contested status, and does not answer each removal with a write.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - mark: fight
  - repeat:
      times: 12
      steps:
        - patch: {object: service/web, merge: {metadata: {annotations: null}}}
        - wait: 500ms
  - expect: {api: kubernetes, requests: PATCH /api/v1/namespaces/default/services/web, since: fight, at-most: 6}
