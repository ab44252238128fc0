description: A Service that is named like another's front port, or like a listener, takes nothing from it.
tags: [upstream-fault-3]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front, -envoy-sni-port=6443]
steps:
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: edge/front
      spec:
        ports:
          - {name: healthz, port: 8002, nodePort: 30010}
          - {name: shop-api-30043, port: 30043, nodePort: 30077}
          - {name: sni-listener, port: 6443, nodePort: 30011}
  - service:
      name: shop/api-30043
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - service:
      name: sni/listener
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30081}]}
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002, nodePort: 30010}
              - {name: shop-api-30043, port: 30043, nodePort: 30077}
              - {name: sni-listener, port: 6443, nodePort: 30011}
              - {name: shop-api-30043-30080, port: 30080}
              - {name: sni-listener-30081, port: 30081}
