# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codercontrolplanes.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderControlPlane
    listKind: CoderControlPlaneList
    plural: codercontrolplanes
    singular: codercontrolplane
    categories:
      - coder
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: URL
          type: string
          jsonPath: .status.url
        - name: Version
          type: string
          jsonPath: .status.coderVersion
        - name: License
          type: string
          jsonPath: .status.licenseTier
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A Coder deployment, and the token with which other objects manage things in it.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: "A Coder deployment: one that already runs, or one to run here."
              type: object
              properties:
                external:
                  description: A Coder that already runs. With this block, nothing is deployed.
                  type: object
                  required:
                    - url
                    - tokenSecretRef
                  properties:
                    url:
                      description: Its URL, as both this service and provisioner pods reach it.
                      maxLength: 2048
                      type: string
                    tokenSecretRef:
                      description: The Secret with a Coder API token. It must be opted in for this URL.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: Its name, in this namespace.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                        key:
                          description: The data key. Defaults to `token`.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]*$
                          type: string
                    caBundleRef:
                      description: The ConfigMap with the PEM certificates of a private CA.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: Its name, in this namespace.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                        key:
                          description: The data key. Defaults to `ca.crt`.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]*$
                          type: string
                operatorAccess:
                  description: The token with which this control plane's dependents call Coder.
                  type: object
                  properties:
                    generatedTokenSecretName:
                      description: The Secret that keeps it. Defaults to `<name>-operator-token`.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                allowImports:
                  description: Lets dependents take over what exists in Coder, by the annotation `coder.com/import-id`.
                  type: boolean
                mcpServers:
                  description: Lets CoderMCPServer objects use this control plane.
                  type: object
                  required:
                    - organizations
                  properties:
                    organizations:
                      description: The organizations where they may act.
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: set
                      type: array
                      items:
                        maxLength: 32
                        pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                        type: string
                    allowForceOn:
                      description: "Permits `availability: force_on`."
                      type: boolean
            status:
              description: What is known of that Coder.
              type: object
              properties:
                observedGeneration:
                  default: -1
                  description: The generation that the conditions describe; -1 at first.
                  type: integer
                conditions:
                  description: Exactly one of `Ready`, `Reconciling` and `Stalled` is true. The others give detail.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - lastTransitionTime
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, and what to do about it.
                        type: string
                      lastTransitionTime:
                        description: When `status` last changed.
                        type: string
                      observedGeneration:
                        description: The generation that it describes.
                        type: integer
                url:
                  description: The URL that dependents use.
                  type: string
                deploymentID:
                  description: Coder's deployment ID, which identifies its database.
                  type: string
                coderVersion:
                  description: Coder's version.
                  type: string
                caBundle:
                  description: The CA that pods are given.
                  type: object
                  required:
                    - name
                    - key
                    - checksum
                  properties:
                    name:
                      description: The ConfigMap's name.
                      type: string
                    key:
                      description: The data key.
                      type: string
                    checksum:
                      description: Changes when the certificates do.
                      type: string
                operatorAccessReady:
                  description: True while dependents may use the token.
                  type: boolean
                operatorTokenSecretRef:
                  description: Where a secret value is kept.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                    key:
                      description: The data key.
                      type: string
                tokenExpiresAt:
                  description: When the token expires.
                  type: string
                permittedKinds:
                  description: The kinds that the token has the rights for.
                  type: array
                  items:
                    type: string
                licenseTier:
                  description: "`none`, `trial`, `enterprise`, `premium` or `unknown`."
                  type: string
                externalProvisionerDaemonsEntitlement:
                  description: "For external provisioners: `entitled`, `grace_period`, `not_entitled` or `unknown`."
                  type: string
                workspaceProxyEntitlement:
                  description: "For workspace proxies: `entitled`, `grace_period`, `not_entitled` or `unknown`."
                  type: string
                entitlementsLastChecked:
                  description: When the entitlements were last seen to change. They are read every 30 s.
                  type: string
              default: {}
