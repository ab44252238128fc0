description: A Service's metro beats its facility, and both beat the controller's. A later change moves nothing.
tags: [live-change]
provider: equinix
steps:
  - service: {name: web, ports: [80], annotations: {metal.equinix.com/eip-metro: ny, metal.equinix.com/eip-facility: sv15}}
  - service: {name: api, ports: [80], annotations: {metal.equinix.com/eip-facility: sv15}}
  - settle
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, matches: {tags: [service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=], metro: {code: ny}}, count: 1}
  - expect: {cloud: ips, matches: {facility: {code: sv15}}, count: 1}
