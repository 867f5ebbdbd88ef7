# Written by `npm run generate`. Change its source, not this file.

# The image that you built from the Dockerfile.
image: coder-sync:0.1.0
# Secrets for pulling it, as in a Pod.
imagePullSecrets: []
# Any replica can answer any call.
replicas: 2
# The container's compute resources.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
# Labels that a pod's node must have.
nodeSelector: {}
# Taints that the pods tolerate.
tolerations: []
# Annotations for the pods.
podAnnotations: {}
# Set `::` where pods have only IPv6.
listenAddress: 0.0.0.0
# debug, info, warn or error.
logLevel: info
# The only origins that the service may call, such as https://coder.example.com. Empty allows all but link-local and cloud metadata addresses.
allowedCoderOrigins: []
# Lets an object add rules to the Role of its pods.
allowExtraRules: false
# An existing Secret with `hook-token`, `accepted-tokens` and `mark-keys`.
secretName: coder-sync
# The certificate that the service shows Metacontroller.
tls:
  # A Secret with `tls.crt`, `tls.key` and `ca.crt`.
  secretName: coder-sync-tls
  # Has cert-manager make that Secret.
  certManager: false
# Who may connect to the pods.
networkPolicy:
  # Opens the hooks only to Metacontroller's namespace.
  enabled: true
  # The namespace that may read the metrics.
  metricsNamespace: monitoring
# Where Metacontroller runs.
metacontroller:
  # Its namespace.
  namespace: metacontroller
  # Its ServiceAccount.
  serviceAccount: metacontroller
  # Grants it only what coder-sync needs, to replace its own role.
  createRole: false
