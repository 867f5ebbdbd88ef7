apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: coder-sync
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
  podMetricsEndpoints:
    - port: metrics
