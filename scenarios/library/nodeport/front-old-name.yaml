description: A port with a name of the old schema keeps it and its node port, even when the source's port changes.
tags: [upstream-fault-8]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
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
          - {name: shop-api-443-30043, port: 30043, nodePort: 30077}
  - settle
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 8443, nodePort: 30043}]}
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
              - {name: healthz, port: 8002, nodePort: 30010}
              - {name: shop-api-443-30043, port: 30043, nodePort: 30077}
              - {port: 30080}
