# Written by `npm run generate`. Change its source, not this file.
{{- if .Values.tls.certManager }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coder-sync-root
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coder-sync-ca
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  isCA: true
  commonName: coder-sync-ca
  secretName: coder-sync-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never
  issuerRef:
    name: coder-sync-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coder-sync-ca
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  ca:
    secretName: coder-sync-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coder-sync
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  dnsNames:
    - coder-sync.{{ .Release.Namespace }}.svc
  secretName: {{ toJson .Values.tls.secretName }}
  privateKey:
    algorithm: ECDSA
    size: 256
  issuerRef:
    name: coder-sync-ca
{{- end }}
