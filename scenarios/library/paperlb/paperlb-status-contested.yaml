description: Another program keeps emptying the status. The controller restores it, but does not race for it.
provider: paperlb
requires: [lbsim-controller]
nodes: 1
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - service: {name: web, ports: [80]}
  - settle
  - mark: contested
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - wait: 500ms
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - wait: 500ms
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - wait: 500ms
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - wait: 500ms
  - expect: {api: kubernetes, requests: PATCH /api/v1/namespaces/default/services/web/status, since: contested, at-most: 1}
  - settle
