description: >-
  No udp-connect monitor gets a delay under 3 s, which the API probably refuses.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: dns, ports: [53/udp, 53]}
  - settle
  - expect: {cloud: health-monitors, matches: {type: udp-connect, delay_s: 2}, count: 0, within: 1s}
