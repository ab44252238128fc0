description: A name too long for a port is shortened, and blocks no other Service.
tags: [upstream-fault-1]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/a-name-that-is-too-long-to-fit-into-the-name-of-a-port
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {port: 8002}
              - {port: 30043}
              - {name: shop-web-30080, port: 30080}
