# Written by `npm run generate`. Change its source, not this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coder-sync-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups:
      - coder.com
    resources:
      - codercontrolplanes
      - coderprovisioners
      - codertemplates
      - coderworkspaceproxies
      - coderaiproviders
      - codermcpservers
      - coderaigatewaykeys
      - coderchatmodels
      - codercleanups
      - codercleanuptasks
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - coder.com
    resources:
      - coderprovisioners/scale
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coder-sync-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups:
      - coder.com
    resources:
      - codercontrolplanes
      - coderprovisioners
      - codertemplates
      - coderworkspaceproxies
      - coderaiproviders
      - codermcpservers
      - coderaigatewaykeys
      - coderchatmodels
    verbs:
      - create
      - update
      - patch
      - delete
      - deletecollection
  - apiGroups:
      - coder.com
    resources:
      - coderprovisioners/scale
    verbs:
      - update
      - patch
