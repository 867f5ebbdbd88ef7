# A workspace proxy that is registered through the control plane. Needs control-plane.yaml, with an owner's token.
apiVersion: coder.com/v1alpha1
kind: CoderWorkspaceProxy
metadata:
  name: europe
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  displayName: Europe
  icon: /emojis/1f1ea-1f1fa.png
  # Route both to the Service wsproxy-europe.
  accessURL: https://eu.coder.example.com
  wildcardAccessURL: "*.eu.coder.example.com"
  replicas: 2
