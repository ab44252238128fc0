description: After a restart, an object that asks for a Service's port is still told which object holds it.
tags: [objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - fault: {api: kubernetes, request: PATCH /apis/lb.paperlb.com/*/namespaces/*/loadbalancers/*/status, effect: crash-after}
  - service: {name: web, ports: [80]}
  - settle
  - controller: restart
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: second}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {event: loadbalancer/second, type: Warning, reason: PortTaken, message: default/web}
