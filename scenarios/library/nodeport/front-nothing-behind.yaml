description: UDP and SCTP ports, and Services of other types, are skipped and logged.
tags: [upstream-fault-6]
provider: cloudscale
requires: [lbsim-controller]
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/dns
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec:
        type: NodePort
        ports:
          - {name: a, port: 53, protocol: UDP}
          - {name: b, port: 54, protocol: SCTP}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: LoadBalancer, ports: [{port: 443}]}
  - service:
      name: shop/cart
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: ClusterIP, ports: [{port: 443}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect: {log: "port 53 is UDP"}
  - expect: {log: "port 54 is SCTP"}
  - expect: {log: "its type is LoadBalancer"}
  - expect: {log: "its type is ClusterIP"}
  - settle
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30080}]}}}
