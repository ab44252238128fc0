description: A source port whose node port is a listener's number is skipped, and its other port opens.
tags: [upstream-fault-4]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front, -envoy-sni-port=30043]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec:
        type: NodePort
        ports:
          - {name: a, port: 443, nodePort: 30043}
          - {name: b, port: 80, nodePort: 30080}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {name: sni-listener, port: 30043}, {port: 30080}]}}}
  - expect: {log: shop/api}
