description: A long name is shortened in the same way by every release, so that an upgrade renames no port.
provider: cloudscale
requires: [lbsim-controller]
nodeport: {}
steps:
  - service: {name: nodeport-proxy/nodeport-lb, ports: [443]}
  - service:
      name: shop/a-name-that-is-too-long-to-fit-into-the-name-of-a-port
      annotations: {nodeport-proxy.k8s.io/expose: "true"}
      spec: {type: NodePort, ports: [{port: 443, nodePort: 30043}]}
  - expect:
      object: service/nodeport-proxy/nodeport-lb
      matches: {spec: {ports: [{name: shop-a-name-that-is-too-long-to-fit-into-the-nam-40d98db5-30043}]}}
