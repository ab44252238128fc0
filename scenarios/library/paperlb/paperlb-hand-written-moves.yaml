description: >-
  A served object keeps its port from an older one when its host is edited, and evicts nobody on another proxy.
tags: [objects, ports]
provider: paperlb
requires: [lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: first}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9001
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: live}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - patch: {object: loadbalancer/first, merge: {spec: {port: 9000}}}
  - expect: {event: loadbalancer/first, type: Warning, reason: PortTaken}
  - settle
  - patch: {object: loadbalancer/live, merge: {spec: {host: lb.example.com}}}
  - settle
  - expect: {cloud: backends, matches: {backendName: default_live, serving: true}, count: 1}
  # It would take the port that `live` leaves, and the Warning could then name either holder.
  - delete: loadbalancer/first
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: other}
      spec:
        httpUpdater: {url: "${cloud.url}/second/api/v1/lb"}
        host: 192.0.2.20
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - patch: {object: loadbalancer/live, merge: {spec: {host: 192.0.2.20}}}
  - expect: {event: loadbalancer/live, type: Warning, reason: PortTaken, message: default/other}
  - settle
  - expect: {cloud: backends, matches: {backendName: default_other, serving: true}, count: 1}
