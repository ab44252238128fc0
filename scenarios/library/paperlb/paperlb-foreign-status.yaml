description: With no config for a Service, the address that another controller has published stays.
tags: [config]
provider: paperlb
requires: [lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: false
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - service: {name: web, ports: [80]}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}}}
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}}}
  # An address of its own is still withdrawn, though the first attempt fails and no object is left.
  - service: {name: own, ports: [80], annotations: {lb.paperlb.com/config-name: edge}}
  - settle
  - delete: loadbalancerconfig/paperlb-system/edge
  - settle
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/default/services/own/status, effect: 500}
  - delete: loadbalancer/own
  - expect: {object: service/own, matches: {status: {loadBalancer: {ingress: null}}}}
