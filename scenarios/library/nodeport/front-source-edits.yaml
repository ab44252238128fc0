description: A front port follows its source's node port, and no other edit disturbs the connections through it.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {name: shop-api-30043, port: 30043}]}}}
  - settle
  - keep: {service: edge/front, port: 30043}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 8443, nodePort: 30043}]}
  - settle
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec:
        type: NodePort
        ports:
          - {name: a, port: 8443, nodePort: 30043}
          - {name: b, port: 80, nodePort: 30080}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {name: shop-api-30080, port: 30080}]}}}
  - settle
  - release
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 8443, nodePort: 30044}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {name: shop-api-30044, port: 30044}]}}}
