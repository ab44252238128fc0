description: An updater whose watch lags does not close a port of a source that it has yet to hear of.
provider: cloudscale
requires: [lbsim-controller]
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - settle
  - fault: {process: nodeport, watch: services, effect: lag, by: 3s}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - wait: 1s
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
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002, nodePort: 30010}
              - {port: 30043, nodePort: 30077}
              - {port: 30080}
