# An AI provider. Replace the key, and keep the real one out of Git.
apiVersion: v1
kind: Secret
metadata:
  name: anthropic-key
  namespace: coder
  labels:
    coder.com/credential: "true"
  annotations:
    coder.com/credential-destinations: https://api.anthropic.com
stringData:
  api-key: replace-with-the-api-key
---
apiVersion: coder.com/v1alpha1
kind: CoderAIProvider
metadata:
  name: anthropic
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  type: anthropic
  baseURL: https://api.anthropic.com
  displayName: Anthropic
  apiKeySecretRef:
    name: anthropic-key
    key: api-key
