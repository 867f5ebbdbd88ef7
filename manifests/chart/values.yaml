# Written by `npm run generate`. Change its source, not this file.

# The image. A whole reference as one string, such as registry.example.com/coder-sync:1.0, works too.
image:
  # Its name, without a tag.
  repository: coder-sync
  # Empty means the chart's version.
  tag: ""
  # Pins the image, as in sha256:0123...
  digest: ""
  # Empty leaves it to Kubernetes.
  pullPolicy: ""
# Secrets for pulling it, as in a Pod.
imagePullSecrets: []
# Any replica can answer any call.
replicas: 2
# Each container's compute resources.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
# Labels for the pods, and for every object but the CRDs.
commonLabels: {}
# Annotations for every object but the CRDs.
commonAnnotations: {}
# Labels for the service's pods.
podLabels: {}
# Annotations for the service's pods.
podAnnotations: {}
# The pods' security context. The user is the image's, or the one that OpenShift assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# Labels that a pod's node must have.
nodeSelector: {}
# Taints that the pods tolerate.
tolerations: []
# The pods' affinity. The setup Job takes only `nodeAffinity`.
affinity: {}
# How the service's pods are spread.
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        app.kubernetes.io/name: coder-sync
# The pods' PriorityClass.
priorityClassName: ""
# More variables for the service, as in a container.
extraEnv: []
# Secrets and ConfigMaps whose keys become variables of the service, as in `envFrom`.
extraEnvFrom: []
# More volumes for the service's pods.
extraVolumes: []
# Where the service mounts them.
extraVolumeMounts: []
# The address to listen on. `*` is every address, of both IPv4 and IPv6.
listenAddress: "*"
# debug, info, warn or error.
logLevel: info
# The only origins that the service may call, such as https://coder.example.com. Empty allows all but link-local and cloud metadata addresses.
allowedCoderOrigins: []
# Lets an object add rules to the Role of its pods.
allowExtraRules: false
# Set it on OpenShift: the pods that coder-sync makes then name no user or group ID.
platformUserIDs: false
# The cluster's DNS domain, if it is not cluster.local.
clusterDomain: ""
# The proxy through which the service reaches external Coders.
proxy:
  # Sets HTTP_PROXY.
  httpProxy: ""
  # Sets HTTPS_PROXY. If the URL holds a password, set the variable from a Secret in `extraEnv`.
  httpsProxy: ""
  # Sets NO_PROXY: hosts to call directly, with commas between them.
  noProxy: ""
# The Secret with `hook-token`, `accepted-tokens` and `mark-keys`.
secretName: coder-sync
# The certificate that the service shows Metacontroller.
tls:
  # The Secret with `tls.crt`, `tls.key` and `ca.crt`.
  secretName: coder-sync-tls
  # Has cert-manager make that Secret.
  certManager: false
# The Job that creates missing Secrets and then installs the controllers.
setup:
  # Turn it off if another tool, such as External Secrets, will create both.
  createSecrets: true
  # Annotations for its pod, such as the one that keeps a mesh's sidecar out.
  podAnnotations: {}
# Keeps tenants from writing their objects' status. It needs Kubernetes 1.30; turn it off only on an older cluster.
protectTenantStatus: true
# Who may connect to the pods. Their own connections are not limited.
networkPolicy:
  # Opens the hooks only to Metacontroller's namespace.
  enabled: true
  # The namespace that may read the metrics.
  metricsNamespace: monitoring
# Objects for the Prometheus operator and Grafana.
monitoring:
  # Has Prometheus scrape the service.
  podMonitor: false
  # Installs the alerts.
  prometheusRule: false
  # Installs the dashboard, as a ConfigMap for Grafana's sidecar.
  dashboard: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
# How Metacontroller runs.
metacontroller:
  # Its namespace.
  namespace: metacontroller
  # Its ServiceAccount.
  serviceAccount: metacontroller
  # Grants it only what coder-sync needs, to replace its own role.
  createRole: false
  # Its --discovery-interval, for which the setup Job waits.
  discoverySeconds: 10
