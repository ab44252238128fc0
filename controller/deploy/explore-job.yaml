# Spreads one `lbsim explore` over a cluster. The runs are simulated: they need no permissions and no network.
# Each failure is printed with its scenario file:
#   kubectl logs --selector job-name=lbsim-explore --tail=-1
apiVersion: batch/v1
kind: Job
metadata:
  name: lbsim-explore
spec:
  completionMode: Indexed
  # Keep in step with the number after the slash in --shard.
  completions: 8
  parallelism: 8
  # A shard that fails would fail again, and the others should finish.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: explore
          # The `lbsim` target of the Dockerfile beside this file.
          image: lbsim:latest
          imagePullPolicy: IfNotPresent
          args: [explore, --runs=200000, --seed=0, "--shard=$(SHARD)/8", --jobs=2, --out=/found]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: "2", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: found, mountPath: /found}
      volumes:
        - {name: found, emptyDir: {}}
