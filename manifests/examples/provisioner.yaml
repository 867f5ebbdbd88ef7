# Two provisioner daemons with a key of their own. Needs control-plane.yaml.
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
    # Never collides, heals by itself and rotates without a gap.
    naming: Unique
    rotateAfter: 30d
