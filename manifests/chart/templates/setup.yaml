# Written by `npm run generate`. Change its source, not this file.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coder-sync-setup
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync-setup
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coder-sync-setup
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync-setup
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
rules:
  - apiGroups:
      - apps
    resources:
      - deployments
    resourceNames:
      - coder-sync
    verbs:
      - get
  {{- if .Values.setup.createSecrets }}
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: coder-sync-setup
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync-setup
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: coder-sync-setup
subjects:
  - kind: ServiceAccount
    name: coder-sync-setup
    namespace: "{{ .Release.Namespace }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coder-sync-setup
  labels:
    app.kubernetes.io/name: coder-sync-setup
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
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
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: coder-sync-setup
subjects:
  - kind: ServiceAccount
    name: coder-sync-setup
    namespace: "{{ .Release.Namespace }}"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: coder-sync-setup-{{ .Release.Revision }}
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: coder-sync-setup
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    kustomize.toolkit.fluxcd.io/force: enabled
    helm.toolkit.fluxcd.io/driftDetection: disabled
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coder-sync-setup
        {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson .Values.setup.podAnnotations }}
    spec:
      serviceAccountName: coder-sync-setup
      restartPolicy: OnFailure
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        nodeAffinity: {{ toJson .Values.affinity.nodeAffinity }}
      containers:
        - name: setup
          image: {{ toJson (include `coder-sync.image` .) }}
          imagePullPolicy: {{ toJson (include `coder-sync.imagePullPolicy` .) }}
          resources: {{ toJson .Values.resources }}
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
              value: {{ toJson .Values.secretName }}
            - name: TLS_SECRET_NAME
              value: {{ toJson .Values.tls.secretName }}
            - name: CREATE_SECRETS
              value: {{ toJson (join `,` .Values.setup.createSecrets) }}
            - name: CERT_MANAGER
              value: {{ toJson (join `,` .Values.tls.certManager) }}
            - name: DISCOVERY_SECONDS
              value: {{ toJson (join `,` .Values.metacontroller.discoverySeconds) }}
