# For the Prometheus operator, and a Grafana whose sidecar loads labelled ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: coder-sync-system
resources:
  - pod-monitor.yaml
  - prometheus-rule.yaml
configMapGenerator:
  - name: coder-sync-dashboard
    files:
      - coder-sync.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: coder-sync
        grafana_dashboard: "1"
