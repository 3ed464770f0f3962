# docs/kubernetes.md is the guide to these.

image:
  registry: ""
  repository: sonofold
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Their names.

# The gateway's pod runs all five services, and the page beside them.
onePod: false

# Pods listen on IPv6 as well as IPv4. Switch it off only if the nodes' kernels lack IPv6.
ipv6: true

# A site's own. A volume is any source of one, such as {persistentVolumeClaim: {claimName: bundles}}
# or {image: {reference: …}}, and a path lies within it.
bundle: { volume: {}, path: "" }
calibration: { volume: {}, path: site.json }

# One certificate serves every pod. Unless one of the first two is set, the chart makes it.
tls:
  existingSecret: "" # With ca.crt, tls.crt and tls.key.
  certManagerIssuer: {} # An issuerRef. It must fill ca.crt.
  extraNames: [] # Under which the gateway or the page is reached from outside.
  clusterDomain: cluster.local

auth:
  # With `tokens`, as --tokens takes them, and for the chart's own callers `token` and `bridge-token`.
  existingSecret: ""
  clientCaSecret: "" # With ca.crt: callers may then show a certificate instead.
  # The hospital's identity provider.
  oidc:
    issuer: ""
    audiences: [] # The page's client ID first.
    nameClaim: preferred_username
    caSecret: "" # With ca.crt, unless a public authority vouches for the provider.
    clientSecret: "" # With `secret`, if the page's client has one.

# What every part gets, unless its own section says otherwise.
defaults:
  replicas: 1
  # The CPU limit sets the number of worker threads.
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { cpu: 2, memory: 1536Mi }
  nodeSelector: {}
  tolerations: []
  runtimeClassName: ""
  extraArgs: []
  extraEnv: [] # As in a container's `env`.
  # How long a stopping pod goes on taking calls. It must outlast the time that DNS keeps a record.
  drainDelaySeconds: 35
  autoscaling:
    enabled: false
    maxReplicas: 8
    cpuPercent: 400 # Of the request, but at most 60% of the limit.
    queueMilliseconds: 0 # If set, in place of CPU; on a GPU, 10 unless set. It needs a metrics adapter.
  service: { type: ClusterIP, annotations: {} } # Of the gateway, the page and the bridge.
  # For the folds and the classifier.
  gpu: { enabled: false, resource: nvidia.com/gpu, imageSuffix: -cuda }

gateway:
  drainDelaySeconds: 10 # It stops before the services that its calls need.
preprocess: {}
aggregator: {}
classifier: {}
folds:
  count: 10 # The bundle's.
  replicasByFold: {} # Such as {"3": 4}.

web:
  enabled: true
  drainDelaySeconds: 5
  ingress: { host: "", className: "", tlsSecret: "", annotations: {} }

pacs:
  enabled: false
  destination: "" # AE_TITLE@HOST:PORT
  senders: []
  breastSenders: []
  tlsSecret: "" # For DICOM, with ca.crt, tls.crt and tls.key.
  insecure: false # DICOM in plain text, instead.
  storage: { size: 10Gi, className: "" }

networkPolicy:
  enabled: true
  # NetworkPolicy peers. With none, anyone may connect.
  clients: [] # To the gateway, the page and the bridge.
  monitoring: [] # To metrics.

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  rules: false
  dashboard: true # A ConfigMap for Grafana's sidecar.
  labels: {} # By which Prometheus finds the first two.
  otlpEndpoint: ""
