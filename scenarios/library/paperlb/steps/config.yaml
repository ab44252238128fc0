# The default configuration, with room for eleven ports.
- apply:
    apiVersion: lb.paperlb.com/v1alpha1
    kind: LoadBalancerConfig
    metadata: {name: edge, namespace: paperlb-system}
    spec:
      default: true
      host: 192.0.2.10
      httpUpdaterURL: ${cloud.url}/api/v1/lb
      portRange: {low: 9000, high: 9010}
