# The program to run: cloudscale, equinix, paperlb or nodeport. Only its own section below is read.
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

equinix:
  # An existing Secret in the release's namespace, with the API key, the project and any other settings as JSON.
  configSecret:
    name: metal-cloud-config
    key: cloud-sa.json
  # These three decide which rights are granted, so set them here and not in the Secret.
  # Required: metallb:///NAMESPACE?crdConfiguration=true, metallb:///NAMESPACE/CONFIGMAP, kube-vip://, empty://,
  # emlb:///METRO or disabled.
  loadBalancer: ""
  # The control plane's Elastic IP, or its managed load balancer.
  eipTag: ""
  loadBalancerID: ""

paperlb:
  # Turn this off to leave upstream's definitions in place. Uninstalling never removes them.
  installCRDs: true

nodeport:
  # The front Service. An empty namespace means the release's.
  lbName: nodeport-lb
  lbNamespace: ""
  # Expose only Services of the front Service's namespace. No right outside it is then granted.
  namespaced: false
  exposeAnnotationKey: nodeport-proxy.k8s.io/expose
  # Envoy's shared listeners. 0 is off.
  sniPort: 0
  tunnelingPort: 0

# The class and manageNodes apply to cloudscale and equinix. nodeport has no resync period and no Lease.
# Serve only Services of this class, beside another controller. Empty serves those with no class.
loadBalancerClass: ""
# Initialise Nodes, and delete those whose server is gone. `auto` means: unless there is a class.
manageNodes: auto
resyncPeriod: 5m

lease:
  # Empty means kube-system, or for paperlb the release's namespace.
  namespace: ""
  # Empty means upstream's, or with a class a name derived from the class. paperlb's cannot be changed.
  name: ""

logging:
  format: text
  verbosity: 0

# Health and metrics: HTTPS, where the API server says who may read the metrics. For nodeport, open HTTP.
# Not upstream's 10258, so that both fit on one host during a migration.
port: 10268
# Empty means 127.0.0.1 on the host network and 0.0.0.0 otherwise.
bindAddress: ""

# With `auto`, cloudscale and equinix run as a critical DaemonSet on the control plane's host network, as the pod
# network may itself wait for Nodes to be initialised. paperlb and nodeport run as an ordinary Deployment.
kind: auto
controlPlaneOnly: auto
hostNetwork: auto
priorityClassName: auto
# Where cloudscale and equinix reach the API server if its Service does not answer at the start, as on a new Node,
# whose kube-proxy waits for them. `auto` means https://127.0.0.1:6443 on the control plane's host network, else none.
fallbackMaster: auto
# For a Deployment. `auto` means 2, or 1 for nodeport.
replicas: auto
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
