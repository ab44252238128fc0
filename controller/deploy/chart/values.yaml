provider: cloudscale

image:
  # No image is published: build controller/deploy/Dockerfile and push it to a registry of your own.
  repository: lbsim-controller
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

cloudscale:
  # An existing Secret in the release's namespace. The chart never holds the token itself.
  tokenSecret:
    name: cloudscale
    key: access-token
  apiUrl: https://api.cloudscale.ch/
  timeoutSeconds: 20

# Serve only Services of this class, beside another controller. Empty serves those with no class.
loadBalancerClass: ""
# Initialise Nodes, and delete those whose server is gone. `auto` means: unless there is a class.
manageNodes: auto
resyncPeriod: 5m

lease:
  namespace: kube-system
  # Empty means upstream's `cloud-controller-manager`, or with a class a name derived from the class.
  name: ""

logging:
  format: text
  verbosity: 0

# HTTPS health and metrics. Not upstream's 10258, so that both fit on one host during a migration.
port: 10268
# Empty means 127.0.0.1 on the host network and 0.0.0.0 otherwise. Metrics need no authentication.
bindAddress: ""

# A DaemonSet runs one replica on each eligible node. A Deployment runs `replicas`.
kind: DaemonSet
replicas: 2
controlPlaneOnly: true
# The pod network may itself wait for Nodes to be initialised.
hostNetwork: true
priorityClassName: system-cluster-critical
nodeSelector: {}
affinity: {}
extraTolerations: []
podAnnotations: {}
resources:
  requests:
    cpu: 50m
    memory: 64Mi

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
extraContainers: []
