# Written by `npm run generate`. Change its source, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - service.yaml
  - network-policy.yaml
  - user-roles.yaml
  - tenant-status.yaml
  - setup.yaml
