# Two provisioner daemons with a key of their own. Needs the control plane `main`.
apiVersion: coder.com/v1alpha1
kind: CoderProvisioner
metadata:
  name: builders
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  replicas: 2
  tags:
    cloud: aws
  key:
    rotateAfter: 30d
