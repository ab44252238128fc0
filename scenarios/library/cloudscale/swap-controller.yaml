description: One controller hands over to another and back, with no break and nothing rebuilt. Name the other with --controller.
tags: [adoption, smoke]
provider: cloudscale
steps:
  - controller: use-other
  - service: {name: web, ports: [80, 443]}
  - settle
  - keep: {service: web, port: 443}
  - mark: built
  - controller: use-ours
  - settle
  - controller: use-other
  - settle
  - expect: {requests: POST /**, since: built, count: 0}
  - expect: {requests: DELETE /**, since: built, count: 0}
