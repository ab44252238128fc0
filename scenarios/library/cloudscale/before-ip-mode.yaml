description: Before Kubernetes 1.30 the status has no ipMode, whatever the Service asks for.
provider: cloudscale
requires: [sim]
kubernetes: "1.29"
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: VIP}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ipMode: null}, {ipMode: null}]}}}}
