description: When another Service takes over a node port while the updater is down, the front port is only renamed.
provider: cloudscale
requires: [lbsim-controller]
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
          - {name: shop-api-30043, port: 30043, nodePort: 30077}
  - settle
  - nodeport: stop
  - delete: service/shop/api
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30043}]}
  - nodeport: start
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002, nodePort: 30010}
              - {name: shop-web-30043, port: 30043, nodePort: 30077}
