# Values for Metacontroller's own chart, oci://ghcr.io/metacontroller/metacontroller-helm, version 4.17.2.

# Names its ServiceAccount and ClusterRoleBinding as coder-sync's defaults and docs expect.
fullnameOverride: metacontroller
commandArgs:
  - --client-go-qps=500
  - --client-go-burst=1000
  - --workers=10
  - --discovery-interval=10s
