description: The updater asks for a pause. The pushes that wait it out still keep their distance, so no port closes.
tags: [drop-in, faults]
provider: paperlb
nodes: 1
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80, 81, 82, 83]}
  - settle
  - keep: {service: web, port: 80}
  - controller: stop
  - fault: {request: POST /api/v1/lb, effect: 429}
  - controller: start
  - settle
