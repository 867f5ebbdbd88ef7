# Written by `npm run generate`. Change its source, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - codercontrolplanes.yaml
  - coderprovisioners.yaml
  - codertemplates.yaml
  - coderworkspaceproxies.yaml
  - coderaiproviders.yaml
  - codermcpservers.yaml
  - coderaigatewaykeys.yaml
  - coderchatmodels.yaml
  - codercleanups.yaml
  - codercleanuptasks.yaml
