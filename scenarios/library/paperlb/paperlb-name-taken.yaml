description: >-
  An object of the Service's name that is somebody else's is left alone. The Service waits until it is gone.
tags: [upstream-fault-14, objects]
provider: paperlb
steps:
  - include: steps/config.yaml
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: web}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 7000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: backends, matches: {backendName: default_web, lbPort: 7000}, count: 1}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: null}}}}
  - expect: {event: service/web, type: Warning}
  - delete: loadbalancer/web
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
