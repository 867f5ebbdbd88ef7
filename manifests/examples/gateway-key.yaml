# A standalone AI Gateway, with a key that is rotated every 30 days.
# Control plane main must have spec.aiGateway.allowKeys: true.
apiVersion: coder.com/v1alpha1
kind: CoderAIGatewayKey
metadata:
  name: edge
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  secretName: edge-gateway-key
  # Without this block you get only the Secret, for a gateway that you run yourself.
  gateway:
    replicas: 2
