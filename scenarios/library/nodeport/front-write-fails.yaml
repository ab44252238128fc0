description: The write meets a conflict, an error, a lost reply and a crash, and the port still opens once.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}]}}}
  - settle
  - fault: {process: nodeport, api: kubernetes, request: PUT /api/v1/namespaces/edge/services/front, effect: 409}
  - fault: {process: nodeport, api: kubernetes, request: PUT /api/v1/namespaces/edge/services/front, effect: 503}
  - fault: {process: nodeport, api: kubernetes, request: PUT /api/v1/namespaces/edge/services/front, effect: lose-reply}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}]}}}
  - fault: {process: nodeport, api: kubernetes, request: PUT /api/v1/namespaces/edge/services/front, effect: crash-after}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {port: 30080}]}}}
