description: Two configs put one host before two updaters. A Service is reached at its own, although the other has its port too.
tags: [config]
provider: paperlb
nodes: 1
steps:
  - apply:
      - apiVersion: lb.paperlb.com/v1alpha1
        kind: LoadBalancerConfig
        metadata: {name: edge, namespace: paperlb-system}
        spec:
          default: true
          host: 192.0.2.10
          httpUpdaterURL: "${cloud.url}/api/v1/lb"
          portRange: {high: 9001, low: 9000}
      - apiVersion: lb.paperlb.com/v1alpha1
        kind: LoadBalancerConfig
        metadata: {name: inner, namespace: paperlb-system}
        spec:
          default: false
          host: 192.0.2.10
          httpUpdaterURL: http://second.paperlb.invalid:3000/api/v1/lb
          portRange: {high: 9001, low: 9000}
  - service: {name: web, ports: [53/udp], annotations: {lb.paperlb.com/config-name: inner}}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: false
        host: 192.0.2.10
        httpUpdaterURL: "${cloud.url}/api/v1/lb"
        portRange: {high: 9101, low: 9100}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: manual, namespace: default}
      spec:
        host: lb.example.com
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        port: 9000
        protocol: udp
        targets: [{host: 203.0.113.1, port: 8080}]
