description: Ports that somebody adds or changes are put right, and the rest of the front Service stays as it is.
provider: cloudscale
requires: [lbsim-controller]
nodeport:
  args: [-lb-namespace=edge, -lb-name=front]
steps:
  - service:
      name: shop/api
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - service:
      name: edge/front
      spec:
        externalTrafficPolicy: Local
        sessionAffinity: ClientIP
        ports:
          - {name: healthz, port: 8002, nodePort: 30010}
          - {name: mine, port: 22}
          - {name: wrong, port: 30043, targetPort: http, nodePort: 30077}
  - expect:
      object: service/edge/front
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002, nodePort: 30010}
              - {name: shop-api-30043, port: 30043, targetPort: 30043, nodePort: 30077}
  - expect: {object: service/edge/front, matches: {spec: {externalTrafficPolicy: Local, sessionAffinity: ClientIP}}}
