description: A Service's object is given another host and deleted at once. It goes, and is made again.
tags: [config]
provider: paperlb
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: lb.example.com
        httpUpdaterURL: http://second.paperlb.invalid:3000/api/v1/lb
        portRange: {high: 9101, low: 9100}
  - settle
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: web, namespace: default}
      spec:
        host: 192.0.2.10
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        port: 9001
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - delete: loadbalancer/default/web
