# A template whose Terraform is kept in source/. Needs ../control-plane.yaml.
#   kubectl apply -k manifests/examples/template-from-files
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: coder
resources:
  - template.yaml
configurations:
  - name-reference.yaml
# One ConfigMap for each folder. Its name gets a hash of its files, so files and variables change in one step.
configMapGenerator:
  - name: dev-template
    files:
      - source/main.tf
  - name: dev-machine
    files:
      - source/modules/machine/main.tf
