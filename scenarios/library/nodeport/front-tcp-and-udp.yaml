description: TCP and UDP on one node port make one front port.
tags: [upstream-fault-2]
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service: {name: edge/front, ports: [443]}
  - service:
      name: shop/dns
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec:
        type: NodePort
        ports:
          - {name: udp, port: 53, protocol: UDP, nodePort: 30053}
          - {name: tcp, port: 53, nodePort: 30053}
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
              - {port: 8002}
              - {name: shop-dns-30053, port: 30053, protocol: TCP}
              - {port: 30080}
