description: A proxy answers 404 for the server of an unready Node. The Node stays.
tags: [faults, nodes]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - settle
  - fault: {request: GET /v1/servers, effect: empty, times: always, optional: true}
  - fault: {request: GET /v1/servers/*, effect: html-404, times: always}
  - node: {not-ready: node-3}
  - expect: {object: node/node-3, for: 3m}
