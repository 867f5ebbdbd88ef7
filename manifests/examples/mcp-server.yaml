# An MCP server with an API key. Control plane main must list the organization in spec.mcpServers.organizations.
apiVersion: v1
kind: Secret
metadata:
  name: tickets-key
  namespace: coder
  labels:
    coder.com/credential: "true"
  annotations:
    coder.com/credential-destinations: https://tickets.example.com
stringData:
  authorization: Bearer replace-with-the-token
---
apiVersion: coder.com/v1alpha1
kind: CoderMCPServer
metadata:
  name: tickets
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  organization: default
  slug: tickets
  displayName: Tickets
  url: https://tickets.example.com/mcp
  auth:
    type: api_key
    apiKey:
      header: Authorization
      secretRef: { name: tickets-key, key: authorization }
  toolDenyList: [delete_ticket]
  access:
    groups: [Everyone]
