description: >-
  The traffic policy changes under an HTTP monitor that suits both. The second half of the members stays until the
  first is up again.
tags: [live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-health-monitor-type: http
        k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"url_path": "/healthz"}'
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - keep: {service: web, port: 80}
  - patch: {object: service/web, merge: {spec: {externalTrafficPolicy: Local}}}
  - settle
