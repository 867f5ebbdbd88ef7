# Written by `npm run generate`. Change its source, not this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coder-sync-metacontroller
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - ""
    resources:
      - namespaces/finalizers
    verbs:
      - update
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
      - pods
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
  - apiGroups:
      - ""
    resources:
      - secrets
      - serviceaccounts
      - services
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
  - apiGroups:
      - coder.com
    resources:
      - coderaigatewaykeys
      - coderaiproviders
      - coderchatmodels
      - codercontrolplanes
      - codermcpservers
      - coderprovisioners
      - codertemplates
      - coderworkspaceproxies
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - coder.com
    resources:
      - coderaigatewaykeys/finalizers
      - coderaigatewaykeys/status
      - coderaiproviders/status
      - coderchatmodels/status
      - codercleanups/finalizers
      - codercleanups/status
      - codercleanuptasks/status
      - codercontrolplanes/finalizers
      - codercontrolplanes/status
      - codermcpservers/status
      - coderprovisioners/finalizers
      - coderprovisioners/status
      - codertemplates/status
      - coderworkspaceproxies/finalizers
      - coderworkspaceproxies/status
    verbs:
      - update
  - apiGroups:
      - coder.com
    resources:
      - codercleanups
      - codercleanuptasks
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - gateway.networking.k8s.io
    resources:
      - httproutes
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - metacontroller.k8s.io
    resources:
      - compositecontrollers
      - controllerrevisions
      - decoratorcontrollers
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - rolebindings
      - roles
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coder-sync-metacontroller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coder-sync-metacontroller
subjects:
  - kind: ServiceAccount
    name: metacontroller
    namespace: metacontroller
