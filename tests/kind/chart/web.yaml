# A real pod that answers with its name, on two ports.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: BUSYBOX
          imagePullPolicy: Never
          command: [sh, -c, 'echo "$POD" >/tmp/index.html && httpd -p 30080 -h /tmp && exec httpd -f -p 8080 -h /tmp']
          env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
