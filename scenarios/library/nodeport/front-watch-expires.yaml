description: A deletion is noticed although the watch breaks and expires.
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
  - fault: {process: nodeport, watch: services, effect: expire}
  - delete: service/shop/api
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}]}}}
  - fault: {process: nodeport, watch: services, effect: drop}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30080}]}}}
