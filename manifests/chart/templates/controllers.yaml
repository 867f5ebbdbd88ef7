# Written by `npm run generate`. Change its source, not this file.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: codercontrolplanes
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: codercontrolplanes
  childResources:
    - apiVersion: v1
      resource: secrets
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: serviceaccounts
      updateStrategy:
        method: InPlace
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: roles
      updateStrategy:
        method: InPlace
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: rolebindings
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: services
      updateStrategy:
        method: InPlace
    - apiVersion: apps/v1
      resource: deployments
      updateStrategy:
        method: InPlace
    - apiVersion: networking.k8s.io/v1
      resource: ingresses
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: persistentvolumeclaims
      updateStrategy:
        method: InPlace
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercontrolplanes/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercontrolplanes/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercontrolplanes/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: coderprovisioners
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: coderprovisioners
  childResources:
    - apiVersion: v1
      resource: secrets
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: serviceaccounts
      updateStrategy:
        method: InPlace
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: roles
      updateStrategy:
        method: InPlace
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: rolebindings
      updateStrategy:
        method: InPlace
    - apiVersion: apps/v1
      resource: deployments
      updateStrategy:
        method: InPlace
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderprovisioners/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderprovisioners/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderprovisioners/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: coderworkspaceproxies
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: coderworkspaceproxies
  childResources:
    - apiVersion: v1
      resource: secrets
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: services
      updateStrategy:
        method: InPlace
    - apiVersion: apps/v1
      resource: deployments
      updateStrategy:
        method: InPlace
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderworkspaceproxies/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderworkspaceproxies/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderworkspaceproxies/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: coderaiproviders
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: coderaiproviders
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderaiproviders/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderaiproviders/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coderaiproviders/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: codermcpservers
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: codermcpservers
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codermcpservers/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codermcpservers/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codermcpservers/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: codercleanups
spec:
  generateSelector: true
  parentResource:
    apiVersion: coder.com/v1alpha1
    resource: codercleanups
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercleanups/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercleanups/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/codercleanups/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-cleanup-label
spec:
  resources:
    - apiVersion: coder.com/v1alpha1
      resource: coderprovisioners
      labelSelector:
        matchExpressions:
          - key: coder.com/cleanup
            operator: DoesNotExist
      ignoreStatusChanges: true
    - apiVersion: coder.com/v1alpha1
      resource: coderworkspaceproxies
      labelSelector:
        matchExpressions:
          - key: coder.com/cleanup
            operator: DoesNotExist
      ignoreStatusChanges: true
    - apiVersion: coder.com/v1alpha1
      resource: coderaiproviders
      labelSelector:
        matchExpressions:
          - key: coder.com/cleanup
            operator: DoesNotExist
      ignoreStatusChanges: true
    - apiVersion: coder.com/v1alpha1
      resource: codermcpservers
      labelSelector:
        matchExpressions:
          - key: coder.com/cleanup
            operator: DoesNotExist
      ignoreStatusChanges: true
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-cleanup-label/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-token-hold
spec:
  resources:
    - apiVersion: v1
      resource: secrets
      labelSelector:
        matchLabels:
          coder.com/operator-token: "true"
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-token-hold/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    finalize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-token-hold/finalize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-orphan-claim
spec:
  resources:
    - apiVersion: v1
      resource: persistentvolumeclaims
      labelSelector:
        matchLabels:
          coder.com/outlives-control-plane: "true"
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-orphan-claim/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-orphan-claim/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-orphan-secret
spec:
  resources:
    - apiVersion: v1
      resource: secrets
      labelSelector:
        matchLabels:
          coder.com/outlives-control-plane: "true"
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-orphan-secret/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-http-route
spec:
  resources:
    - apiVersion: coder.com/v1alpha1
      resource: codercontrolplanes
  attachments:
    - apiVersion: gateway.networking.k8s.io/v1
      resource: httproutes
      updateStrategy:
        method: InPlace
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-http-route/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-workspace-labels
spec:
  resources:
    - apiVersion: coder.com/v1alpha1
      resource: codercontrolplanes
      ignoreStatusChanges: true
    - apiVersion: coder.com/v1alpha1
      resource: coderprovisioners
      ignoreStatusChanges: true
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-workspace-labels/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
---
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: coder-workspace-rbac
spec:
  resources:
    - apiVersion: v1
      resource: namespaces
      ignoreStatusChanges: true
  attachments:
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: roles
      updateStrategy:
        method: InPlace
    - apiVersion: rbac.authorization.k8s.io/v1
      resource: rolebindings
      updateStrategy:
        method: InPlace
  hooks:
    sync:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-workspace-rbac/sync
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
    customize:
      version: v2
      webhook:
        url: https://coder-sync.{{ .Release.Namespace }}.svc/hooks/coder-workspace-rbac/customize
        timeout: 30s
        authorization:
          type: Bearer
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.secretName }}
            key: hook-token
        caBundle:
          secretRef:
            namespace: "{{ .Release.Namespace }}"
            name: {{ toJson .Values.tls.secretName }}
            key: ca.crt
