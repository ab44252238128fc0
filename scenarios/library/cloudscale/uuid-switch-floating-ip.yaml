description: A Service is pointed at another load balancer. Its floating IP follows only once that one can serve.
tags: [adoption, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - settle
  - cloud: {create: load-balancers, with: {name: spare, flavor: lb-standard, zone: rma1}, owner: web, save: spare}
  - keep: {service: web, port: 80, to: "${ip.network}"}
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${spare.uuid}"}}}}
  - expect: {cloud: floating-ips, matches: {load_balancer: {uuid: "${spare.uuid}"}}}
