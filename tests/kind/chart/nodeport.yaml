# The pod of web.yaml stands in for Envoy, which would listen on the source's node port.
apiVersion: v1
kind: Service
metadata: {name: front, labels: {suite: "yes"}}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{name: healthz, port: 8002}]
---
apiVersion: v1
kind: Service
metadata:
  name: source
  labels: {suite: "yes"}
  annotations: {nodeport-proxy.k8s.io/expose: NodePort}
spec:
  type: NodePort
  ports: [{port: 80, nodePort: 30080}]
