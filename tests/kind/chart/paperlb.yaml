apiVersion: lb.paperlb.com/v1alpha1
kind: LoadBalancerConfig
metadata: {name: edge, namespace: paperlb-system}
spec:
  default: true
  host: 192.0.2.200
  httpUpdaterURL: http://127.0.0.1:8080/api/v1/lb
  portRange: {low: 9000, high: 9009}
