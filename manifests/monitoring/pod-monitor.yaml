# Written by `npm run generate`. Change its source, not this file.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: coder-sync
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
  podMetricsEndpoints:
    - port: metrics
