# Written by `npm run generate`. Change its source, not this file.
{{- if .Values.monitoring.prometheusRule }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: coder-sync
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.monitoring.labels .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{ toJson (fromYaml (.Files.Get `files/alerts.yaml`)) }}
{{- end }}
