description: The upstream controller built this load balancer. Taking it over needs one write, which adds our tags.
tags: [adoption, smoke]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - settle
  - controller: stop
  - service: {name: web, spec: {ports: [{name: http, port: 80, nodePort: 30080}]}}
  - expect: {object: service/web, save: web}
  - expect: {cloud: servers, save: server}
  - cloud:
      create: load-balancers
      with: {name: "k8s-service-${web.metadata.uid}", flavor: lb-standard, zone: "${server.zone.slug}"}
      owner: web
      save: lb
  - expect: {cloud: load-balancers, matches: {status: running}}
  - cloud:
      create: pools
      with: {name: tcp/http, load_balancer: "${lb.uuid}", algorithm: round_robin, protocol: tcp}
      owner: web
      save: pool
  - cloud:
      create: members
      with:
        pool: ${pool.uuid}
        name: ${nodes.node-1.private-ip}:30080
        address: ${nodes.node-1.private-ip}
        subnet: ${server.interfaces.1.addresses.0.subnet.uuid}
        protocol_port: 30080
        monitor_port: 30080
      owner: web
  - cloud: {create: listeners, with: {name: tcp/80, pool: "${pool.uuid}", protocol: tcp, protocol_port: 80}, owner: web}
  - cloud: {create: health-monitors, with: {pool: "${pool.uuid}", type: tcp}, owner: web}
  - controller: start
  - settle
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", tags: {lbsim-service-uid: "${web.metadata.uid}"}}}
  - expect: {requests: WRITE /**, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1]}
