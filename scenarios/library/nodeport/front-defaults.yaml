description: Without flags, the front Service is nodeport-proxy/nodeport-lb, and its placeholder port gives way.
provider: cloudscale
nodeport: {}
steps:
  - service: {name: nodeport-proxy/nodeport-lb, ports: [443]}
  - service:
      name: api
      annotations: {nodeport-proxy.k8s.io/expose: NodePort}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - expect:
      object: service/nodeport-proxy/nodeport-lb
      matches:
        spec:
          ports:
            $exactly:
              - {name: healthz, port: 8002}
              - {name: default-api-30043, port: 30043, targetPort: 30043, protocol: TCP}
  - connect: {service: nodeport-proxy/nodeport-lb, port: 30043, reaches: [node-1, node-2, node-3]}
