description: An object waits for a Service's port. A new host or URL in the config does not hand the port over.
tags: [objects, ports]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: late}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {event: loadbalancer/late, type: Warning, reason: PortTaken}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: lb.example.com}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{hostname: lb.example.com, ports: {$exactly: [{port: 9000}]}}]}}}}
  - settle
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: 192.0.2.10}}}
  - settle
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9000}]}}]}}}}
  - expect: {cloud: backends, matches: {backendName: default_late}, count: 0}
