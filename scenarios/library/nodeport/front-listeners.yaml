description: The flags open Envoy's SNI and tunneling ports, and one that has moved takes its node port along.
provider: cloudscale
nodeport:
  args: [-lb-namespace=edge, -lb-name=front, -envoy-sni-port=7443, --envoy-tunneling-port, 8088]
steps:
  - service:
      name: edge/front
      spec:
        ports:
          - {name: healthz, port: 8002, nodePort: 30010}
          - {name: sni-listener, port: 6443, nodePort: 30011}
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002, nodePort: 30010}
              - {name: sni-listener, port: 7443, targetPort: 7443, nodePort: 30011}
              - {name: tunneling-listener, port: 8088}
