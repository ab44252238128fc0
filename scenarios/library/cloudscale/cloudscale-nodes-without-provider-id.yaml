description: >-
  Upstream makes a Node without a providerID a member by its name, so swapping the controller cuts no traffic.
tags: [drop-in]
provider: cloudscale
nodes: [{name: node-1, provider-id: ""}, node-2]
controller: {args: [--controllers=service]}   # stands for kubelets that never set the taint
steps:
  - controller: stop
  - service: {name: web, pods: [node-1], spec: {externalTrafficPolicy: Local, healthCheckNodePort: 31000, ports: [{name: http, port: 80, nodePort: 30080}]}}
  - expect: {object: service/web, save: web}
  - expect: {cloud: servers, save: server}
  - cloud: {create: load-balancers, with: {name: "k8s-service-${web.metadata.uid}", flavor: lb-standard, zone: "${server.zone.slug}"}, owner: web, save: lb}
  - expect: {cloud: load-balancers, matches: {status: running}}
  - cloud: {create: pools, with: {name: tcp/http, load_balancer: "${lb.uuid}", algorithm: round_robin, protocol: tcp}, owner: web, save: pool}
  - cloud: {create: members, owner: web, with: {pool: "${pool.uuid}", name: "${nodes.node-1.private-ip}:30080", address: "${nodes.node-1.private-ip}", subnet: "${server.interfaces.1.addresses.0.subnet.uuid}", protocol_port: 30080, monitor_port: 31000}}
  - cloud: {create: members, owner: web, with: {pool: "${pool.uuid}", name: "${nodes.node-2.private-ip}:30080", address: "${nodes.node-2.private-ip}", subnet: "${server.interfaces.1.addresses.0.subnet.uuid}", protocol_port: 30080, monitor_port: 31000}}
  - cloud: {create: listeners, with: {name: tcp/80, pool: "${pool.uuid}", protocol: tcp, protocol_port: 80}, owner: web}
  - cloud: {create: health-monitors, with: {pool: "${pool.uuid}", type: http, http: {url_path: /livez, version: "1.0"}}, owner: web}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: [{ip: "${lb.vip_addresses.0.address}", ipMode: Proxy}, {ip: "${lb.vip_addresses.1.address}", ipMode: Proxy}]}}}}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - keep: {service: web, port: 80}
  - controller: start
  - wait: 2m
  - expect: {cloud: members, count: 2, within: 1s}
