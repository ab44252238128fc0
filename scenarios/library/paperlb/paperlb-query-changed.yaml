description: A new query in the updater URL is pushed at once, and deletes nothing.
tags: [config]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb?token=old
        portRange: {low: 9000, high: 9010}
  - service: {name: web, ports: [80]}
  - settle
  - mark: edit
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/api/v1/lb?token=new"}}}
  - settle
  - expect: {requests: POST /api/v1/lb, since: edit, count: 1}
  - expect: {requests: DELETE /api/v1/lb, count: 0}
