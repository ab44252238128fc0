description: A port closes when its source turns to SNI, and when the annotation is removed.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {port: 30080}]}}}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: SNI}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30080}]}}}
  - patch: {object: service/shop/web, merge: {metadata: {annotations: {nodeport-proxy.k8s.io/expose: null}}}}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}]}}}
