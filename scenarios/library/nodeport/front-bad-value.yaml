description: An annotation that Envoy does not understand opens nothing, and is logged.
provider: cloudscale
requires: [lbsim-controller]
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "True"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/cart
      annotations: {nodeport-proxy.k8s.io/expose: "true,SNI"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30044}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect: {log: "is neither true nor a list"}
  - settle
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30080}]}}}
