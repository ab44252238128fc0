description: >-
  An application's Endpoints and slice in `default`, and ones named `kubernetes` in another namespace, never reach the
  mirror of the API server.
tags: [upstream-fault-1, control-plane]
provider: equinix
controller:
  env:
    METAL_LOAD_BALANCER: emlb:///da
    METAL_LOAD_BALANCER_ID: loadbal-control-plane-0000001
    METAL_API_SERVER_PORT: "8443"
steps:
  - cloud: {create: load-balancers, with: {id: loadbal-control-plane-0000001, name: front, metro: da}}
  - settle
  - mark: mirrored
  - apply:
      - {apiVersion: v1, kind: Endpoints, metadata: {name: web}, subsets: &pods [{addresses: [{ip: 198.19.0.77}], ports: [{port: 80}]}]}
      - {apiVersion: v1, kind: Endpoints, metadata: {name: kubernetes, namespace: shop}, subsets: *pods}
      - apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: web, labels: {kubernetes.io/service-name: web}}
        addressType: IPv4
        endpoints: [{addresses: [198.19.0.77]}]
        ports: [{port: 80}]
  - expect: {object: endpoints/kube-system/cloud-provider-equinix-metal-kubernetes-external, matches: {subsets: {$not: [{addresses: [{ip: 198.19.0.77}]}]}}, for: 5s}
  - expect: {requests: WRITE /api/v1/namespaces/*/endpoints/**, api: kubernetes, since: mirrored, count: 0}
  - expect: {requests: WRITE /apis/discovery.k8s.io/**, api: kubernetes, since: mirrored, count: 0}
  - controller: restart
