apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    # No Node has a server to take the zone from.
    k8s.cloudscale.ch/loadbalancer-zone: lpg1
spec:
  type: LoadBalancer
  loadBalancerClass: example.com/lbsim
  ports:
    - port: 80
