description: The proxy cannot tell which nodes have a pod, so the policy Local is served with a Warning.
tags: [nodes]
provider: paperlb
requires: [lbsim-controller]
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
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}, pods: [node-1]}
  - expect: {event: service/web, type: Warning, reason: LocalPolicyIgnored}
  - expect: {object: loadbalancer/web, matches: {status: {phase: READY, targetCount: 3}}}
