description: A list of modes that includes NodePort opens the port, as Envoy listens on it.
tags: [upstream-fault-5]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "NodePort,SNI"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: shop/web
      annotations: {nodeport-proxy.k8s.io/expose: " NodePort "}
      spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
  - expect:
      object: service/edge/front
      matches: {spec: {ports: {$exactly: [{port: 8002}, {port: 30043}, {port: 30080}]}}}
