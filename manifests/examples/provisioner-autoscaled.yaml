# A pool with a cloud identity that follows its jobs, down to zero. Needs control-plane.yaml.
apiVersion: coder.com/v1alpha1
kind: CoderProvisioner
metadata:
  name: gpu-builders
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  tags:
    gpu: "true"
  key:
    naming: Unique
  autoscaling:
    minReplicas: 0
    maxReplicas: 10
    scaleDownDelay: 10m
  serviceAccount:
    annotations:
      eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/coder-builders
  resources:
    requests:
      cpu: 500m
      memory: 1Gi
  nodeSelector:
    kubernetes.io/os: linux
