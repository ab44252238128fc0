description: Someone edits a listener, disables a member and deletes the monitor. All are put back, with no change to the Service.
tags: [upstream-fault-17, drift, smoke]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {update: listeners, with: {allowed_cidrs: [10.0.0.0/8]}, save: listener}
  - cloud: {update: members, matches: {address: "${nodes.node-2.private-ip}"}, with: {enabled: false}}
  - cloud: {delete: health-monitors, save: monitor}
  - expect: {cloud: listeners, matches: {uuid: "${listener.uuid}", allowed_cidrs: []}}
  - expect: {cloud: health-monitors, matches: {uuid: {$not: "${monitor.uuid}"}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
