description: A new node gets its provider ID, labels and addresses, and only then loses the taint that keeps pods off it.
tags: [nodes]
provider: cloudscale
nodes: 0
steps:
  - node: {add: {name: worker, zone: lpg1}}
  - expect: {cloud: servers, save: server}
  - expect:
      object: node/worker
      matches:
        metadata:
          labels:
            node.kubernetes.io/instance-type: ${server.flavor.slug}
            topology.kubernetes.io/zone: lpg1
            topology.kubernetes.io/region: lpg
        spec:
          providerID: cloudscale://${nodes.worker.id}
          taints: {$not: [{key: node.cloudprovider.kubernetes.io/uninitialized}]}
        status:
          addresses:
            - {type: Hostname, address: worker}
            - {type: ExternalIP, address: "${nodes.worker.public-ip}"}
            - {type: InternalIP, address: "${nodes.worker.private-ip}"}
