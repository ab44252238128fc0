description: Ours takes over what another controller built. It only adds its tags, and no connection is refused.
tags: [handover, adoption]
provider: cloudscale
steps:
  - controller: use-other
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global}, save: ip}
  - service:
      name: web
      ports: [80, 443]
      annotations:
        k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'
        k8s.cloudscale.ch/loadbalancer-pool-protocol: proxyv2
        k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: "120000"
  - service: {name: shop/api, spec: {externalTrafficPolicy: Local, ports: [{port: 443}]}, pods: [node-2]}
  - settle
  - keep: {service: web, port: 443}
  - keep: {service: web, port: 80, to: "${ip.network}"}
  - keep: {service: shop/api, port: 443}
  - expect: {object: lease/kube-system/cloud-controller-manager, save: lease}
  - mark: upgrade
  - controller: use-ours
  - settle
  - expect:
      object: lease/kube-system/cloud-controller-manager
      matches: {metadata: {uid: "${lease.metadata.uid}"}, spec: {holderIdentity: {$not: "${lease.spec.holderIdentity}"}}}
  - expect: {requests: POST /**, since: upgrade, count: 0}
  - expect: {requests: DELETE /**, since: upgrade, count: 0}
  - expect: {requests: WRITE /**, since: upgrade, at-most: 2}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
  - release
  - delete: service/web
  - expect: {cloud: load-balancers, count: 1}
