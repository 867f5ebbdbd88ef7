# Written by `npm run generate`. Change its source, not this file.
{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: coder-sync-dashboard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    grafana_dashboard: "1"
    {{- with merge dict .Values.monitoring.labels .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  coder-sync.json: {{ toJson (.Files.Get `files/dashboard.json`) }}
{{- end }}
