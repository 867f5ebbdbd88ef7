# A workspace proxy for a cluster that should hold no API token. `coder wsproxy create` prints the proxy's token.
apiVersion: v1
kind: Secret
metadata:
  name: asia-token
  namespace: coder
  labels:
    coder.com/credential: "true"
  annotations:
    coder.com/credential-destinations: https://coder.example.com
stringData:
  token: REPLACE_WITH_THE_PROXY_TOKEN
---
apiVersion: coder.com/v1alpha1
kind: CoderWorkspaceProxy
metadata:
  name: asia
  namespace: coder
spec:
  primaryAccessURL: https://coder.example.com
  proxySessionTokenSecretRef:
    name: asia-token
  accessURL: https://asia.coder.example.com
