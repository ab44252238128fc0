description: Ports that are right in another order are left as they are.
tags: [upstream-fault-9]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec:
        type: NodePort
        ports:
          - {name: a, port: 80, nodePort: 30082}
          - {name: b, port: 81, nodePort: 30081}
  - service:
      name: shop/web-1
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - service:
      name: edge/front
      spec:
        ports:
          - {name: shop-web-1-30080, port: 30080}
          - {name: shop-web-30082, port: 30082}
          - {name: healthz, port: 8002, nodePort: 30010}
          - {name: shop-web-30081, port: 30081}
  - settle
  - expect: {object: service/edge/front, save: before}
  - patch: {object: service/shop/web, merge: {metadata: {labels: {touched: once}}}}
  - nodeport: restart
  - settle
  - expect: {object: service/edge/front, matches: {metadata: {resourceVersion: "${before.metadata.resourceVersion}"}}}
