# Written by `npm run generate`. Change its source, not this file.
apiVersion: coder.com/v1alpha1
kind: CoderCleanup
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-wave: "1"
