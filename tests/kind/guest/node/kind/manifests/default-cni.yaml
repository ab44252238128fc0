# kind applies this file, which may not be empty. The pod network is in /etc/cni/net.d.
apiVersion: v1
kind: ConfigMap
metadata: {name: static-cni, namespace: kube-system}
