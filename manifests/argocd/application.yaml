# Metacontroller and coder-sync in one Application and one namespace.
# Replace the two example.com addresses.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: coder-sync
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: coder-sync-system
  sources:
    - repoURL: https://github.com/metacontroller/metacontroller.git
      targetRevision: v4.17.2
      path: deploy/helm/metacontroller
      helm:
        releaseName: metacontroller
        valuesObject:
          fullnameOverride: metacontroller
          commandArgs:
            - --client-go-qps=500
            - --client-go-burst=1000
            - --workers=10
            - --discovery-interval=10s
          # Its own role allows everything. coder-sync's chart gives it a smaller one.
          rbac:
            create: false
          serviceAccount:
            name: metacontroller
          podSecurityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
    - repoURL: https://git.example.com/platform/coder-sync.git
      targetRevision: main
      path: manifests/chart
      helm:
        valuesObject:
          image:
            repository: registry.example.com/coder-sync
          metacontroller:
            namespace: coder-sync-system
            serviceAccount: metacontroller
            createRole: true
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
