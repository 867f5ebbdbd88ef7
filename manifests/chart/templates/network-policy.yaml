# Written by `npm run generate`. Change its source, not this file.
{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coder-sync
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: coder-sync
  policyTypes:
    - Ingress
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ toJson .Values.metacontroller.namespace }}
      ports:
        - port: 8080
          protocol: TCP
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ toJson .Values.networkPolicy.metricsNamespace }}
      ports:
        - port: 9090
          protocol: TCP
{{- end }}
