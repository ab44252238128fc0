description: A write that arrives after its sender has died cannot undo a newer one.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - settle
  - fault: {process: nodeport, api: kubernetes, request: PUT /api/v1/namespaces/edge/services/front, effect: late, by: 5s}
  - delete: service/shop/api
  - wait: 1s
  - nodeport: stop
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - nodeport: start
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {port: 30080}]}}}
  - settle
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {port: 30080}]}}}
