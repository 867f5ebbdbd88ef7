# The default model of the default organization, on the provider of ai-provider.yaml.
apiVersion: coder.com/v1alpha1
kind: CoderChatModel
metadata:
  name: sonnet
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  providerRef:
    name: anthropic
  model: claude-sonnet-4-5
  displayName: Claude Sonnet
  contextLimit: 200000
  default: true
  access:
    groups: [Everyone]
