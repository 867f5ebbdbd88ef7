# An MCP server that each user signs in to. The Secret must allow the origin of every URL below.
apiVersion: v1
kind: Secret
metadata:
  name: wiki-client
  namespace: coder
  labels:
    coder.com/credential: "true"
  annotations:
    coder.com/credential-destinations: https://wiki.example.com,https://login.example.com
stringData:
  client-secret: replace-with-the-client-secret
---
apiVersion: coder.com/v1alpha1
kind: CoderMCPServer
metadata:
  name: wiki
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  organization: default
  slug: wiki
  displayName: Wiki
  url: https://wiki.example.com/mcp
  auth:
    type: oauth2
    oauth2:
      clientID: coder
      clientSecretRef: { name: wiki-client, key: client-secret }
      authURL: https://login.example.com/authorize
      tokenURL: https://login.example.com/token
      scopes: [pages.read]
