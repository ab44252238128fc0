description: A tenant's updater exposes only Services of its own namespace that bear its own annotation.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front, -namespaced=true, -expose-annotation-key=nodeport-proxy.k8s.io/expose-namespaced]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: edge/api
      annotations: {nodeport-proxy.k8s.io/expose-namespaced: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose-namespaced: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30044}]}
  - service:
      name: edge/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - settle
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {name: edge-api-30043, port: 30043}]}}}
