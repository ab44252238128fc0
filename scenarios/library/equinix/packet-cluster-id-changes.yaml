description: >-
  Under packet-ccm's role, the cluster tag is the UID of default/kubernetes. That Service is deleted and made again. A Service that is deleted later still has its address released.
tags: [safety]
provider: equinix
controller:
  args: [--cloud-provider=packet]
steps:
  - fault: {api: kubernetes, request: GET /api/v1/namespaces/kube-system, effect: 403, times: always}
  - service: {name: shop/web, ports: [80]}
  - connect: {service: shop/web, port: 80, reaches: [node-1, node-2, node-3]}
  - delete: service/kubernetes
  - apply: {apiVersion: v1, kind: Service, metadata: {name: kubernetes}, spec: {ports: [{name: https, port: 443, targetPort: 6443}]}}
  - controller: restart
  - wait: 2m
  - delete: service/shop/web
  - expect: {cloud: ips, count: 0, within: 11m}
