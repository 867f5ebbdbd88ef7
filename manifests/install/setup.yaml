# Written by `npm run generate`. Change its source, not this file.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coder-sync-setup
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync-setup
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coder-sync-setup
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync-setup
rules:
  - apiGroups:
      - apps
    resources:
      - deployments
    resourceNames:
      - coder-sync
    verbs:
      - get
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: coder-sync-setup
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync-setup
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: coder-sync-setup
subjects:
  - kind: ServiceAccount
    name: coder-sync-setup
    namespace: coder-sync-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coder-sync-setup
  labels:
    app.kubernetes.io/name: coder-sync-setup
rules:
  - apiGroups:
      - metacontroller.k8s.io
    resources:
      - compositecontrollers
    resourceNames:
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
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - metacontroller.k8s.io
    resources:
      - decoratorcontrollers
    resourceNames:
      - coder-cleanup-label
      - coder-cleanup-namespace
      - coder-token-hold
      - coder-orphan-claim
      - coder-orphan-secret
      - coder-scrub-orphan
      - coder-http-route
      - coder-workspace-labels
      - coder-workspace-rbac
    verbs:
      - get
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - coder.com
    resources:
      - codercleanups
    resourceNames:
      - cluster
    verbs:
      - create
      - patch
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - clusterroles
    resourceNames:
      - coder-sync-setup
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coder-sync-setup
  labels:
    app.kubernetes.io/name: coder-sync-setup
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coder-sync-setup
subjects:
  - kind: ServiceAccount
    name: coder-sync-setup
    namespace: coder-sync-system
---
apiVersion: batch/v1
kind: Job
metadata:
  name: coder-sync-setup
  namespace: coder-sync-system
  labels:
    app.kubernetes.io/name: coder-sync-setup
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    kustomize.toolkit.fluxcd.io/force: enabled
    helm.toolkit.fluxcd.io/driftDetection: disabled
spec:
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coder-sync-setup
    spec:
      serviceAccountName: coder-sync-setup
      restartPolicy: OnFailure
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity: {}
      containers:
        - name: setup
          image: coder-sync:0.2.0
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          args:
            - setup
          env:
            - name: SECRET_NAME
              value: coder-sync
            - name: TLS_SECRET_NAME
              value: coder-sync-tls
            - name: CREATE_SECRETS
              value: "true"
            - name: CERT_MANAGER
              value: "false"
            - name: DISCOVERY_SECONDS
              value: "10"
