# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderworkspaceproxies.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderWorkspaceProxy
    listKind: CoderWorkspaceProxyList
    plural: coderworkspaceproxies
    singular: coderworkspaceproxy
    shortNames:
      - cproxy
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
        - name: Replicas
          type: integer
          jsonPath: .status.readyReplicas
        - name: Health
          type: string
          jsonPath: .status.health
        - name: URL
          type: string
          jsonPath: .spec.accessURL
          priority: 1
        - name: ID
          type: string
          jsonPath: .status.proxyID
          priority: 1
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
          description: Runs a Coder workspace proxy, and can register it in Coder.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: A workspace proxy, with a token that is given or one that is made for it.
              x-kubernetes-validations:
                - rule: "(has(self.controlPlaneRef) && has(self.controlPlaneRef.__namespace__) ? self.controlPlaneRef.__namespace__ : '') == (has(oldSelf.controlPlaneRef) && has(oldSelf.controlPlaneRef.__namespace__) ? oldSelf.controlPlaneRef.__namespace__ : '')"
                  message: the control plane's namespace cannot be set, changed or removed later; create another object
              type: object
              properties:
                controlPlaneRef:
                  description: The control plane whose Coder this is for.
                  x-kubernetes-validations:
                    - rule: "(has(self.__namespace__) ? self.__namespace__ : '') == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '')"
                      message: the control plane's namespace cannot be set, changed or removed later; create another object
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: Its name.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    namespace:
                      description: Its namespace, if that is another, and its `spec.tenants` admits this one. It cannot change.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                bootstrap:
                  description: Registers the proxy with a Coder API token, in place of a control plane.
                  type: object
                  required:
                    - coderURL
                    - credentialsSecretRef
                  properties:
                    coderURL:
                      description: The URL at which Coder's API is called.
                      maxLength: 2048
                      type: string
                    credentialsSecretRef:
                      description: The Secret with an owner's API token.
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
                    proxyName:
                      description: The proxy's name in Coder. Defaults to this object's name. A change replaces the proxy.
                      maxLength: 253
                      type: string
                    displayName:
                      description: The name that users see. A new proxy's defaults to its name.
                      maxLength: 256
                      type: string
                    icon:
                      description: The icon's URL or path. A new proxy's defaults to a globe.
                      maxLength: 2048
                      type: string
                    generatedTokenSecretName:
                      description: The Secret to keep the proxy's token in. Defaults to `<name>-proxy-token`.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                proxySessionTokenSecretRef:
                  description: The token of a proxy that exists already. Ignored with `bootstrap`.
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
                proxyName:
                  description: The proxy's name in Coder. Defaults to this object's name. A change replaces the proxy.
                  maxLength: 253
                  type: string
                displayName:
                  description: The name that users see. A new proxy's defaults to its name.
                  maxLength: 256
                  type: string
                icon:
                  description: The icon's URL or path. A new proxy's defaults to a globe.
                  maxLength: 2048
                  type: string
                generatedTokenSecretName:
                  description: The Secret to keep the proxy's token in. Defaults to `<name>-proxy-token`.
                  maxLength: 253
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  type: string
                primaryAccessURL:
                  description: Where the pods, and users' browsers, reach Coder. Defaults to the control plane's or `bootstrap`'s URL.
                  maxLength: 2048
                  type: string
                accessURL:
                  description: Where users and Coder reach the proxy. Defaults to the host in `expose`, or else to its Service.
                  maxLength: 2048
                  type: string
                wildcardAccessURL:
                  description: The proxy's wildcard host for workspace apps, such as `*.eu.example.com`.
                  maxLength: 253
                  type: string
                derpOnly:
                  description: Only relays connections, and serves no workspace apps.
                  type: boolean
                image:
                  description: Defaults to the control plane's own image, or the stock image at its version. Without a control plane, it is a pinned release.
                  type: string
                replicas:
                  description: The number of pods.
                  minimum: 0
                  maximum: 2147483647
                  default: 1
                  type: integer
                service:
                  description: The proxy's Service.
                  default: {}
                  type: object
                  properties:
                    type:
                      description: The Service's type.
                      default: ClusterIP
                      type: string
                      enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                    port:
                      description: The Service's port.
                      minimum: 0
                      maximum: 65535
                      default: 80
                      type: integer
                    annotations:
                      description: Annotations for the Service.
                      type: object
                      additionalProperties:
                        type: string
                    nodePort:
                      description: The node port of the plain HTTP port. By default Kubernetes chooses one.
                      minimum: 0
                      maximum: 65535
                      type: integer
                    externalTrafficPolicy:
                      description: "`Local` keeps the addresses of clients outside."
                      type: string
                      enum:
                        - Cluster
                        - Local
                    loadBalancerClass:
                      description: The kind of load balancer. Kubernetes does not let it change.
                      type: string
                    loadBalancerIP:
                      description: The address to ask the load balancer for.
                      type: string
                    loadBalancerSourceRanges:
                      description: The address ranges that the load balancer lets in.
                      type: array
                      items:
                        type: string
                    sessionAffinity:
                      description: "`ClientIP` sends each client to one pod."
                      type: string
                      enum:
                        - None
                        - ClientIP
                    ipFamilyPolicy:
                      description: Whether it has an address of both IP families.
                      type: string
                      enum:
                        - SingleStack
                        - PreferDualStack
                        - RequireDualStack
                    httpsNodePort:
                      description: The node port of the TLS port. By default Kubernetes chooses one.
                      minimum: 0
                      maximum: 65535
                      type: integer
                tls:
                  description: The proxy's own TLS, on the Service's port 443. Each Secret must be opted in.
                  type: object
                  properties:
                    secretNames:
                      description: TLS Secrets. One or more turn TLS on.
                      type: array
                      items:
                        description: A Secret's name.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                        type: string
                        minLength: 1
                expose:
                  description: A way in from outside.
                  type: object
                  properties:
                    ingress:
                      description: An Ingress to the plain HTTP port.
                      type: object
                      required:
                        - host
                      properties:
                        host:
                          description: The host name.
                          minLength: 1
                          maxLength: 253
                          type: string
                        wildcardHost:
                          description: The wildcard host name of workspace apps.
                          maxLength: 253
                          type: string
                        className:
                          description: Its class.
                          type: string
                        annotations:
                          description: Its annotations.
                          type: object
                          additionalProperties:
                            type: string
                        tls:
                          description: Its certificates.
                          type: object
                          properties:
                            secretName:
                              description: The TLS Secret for `host`.
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                              type: string
                            wildcardSecretName:
                              description: The TLS Secret for `wildcardHost`.
                              maxLength: 253
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                              type: string
                serviceAccount:
                  description: The pods' ServiceAccount, named `wsproxy-<name>` by default. Without this block they use the namespace's.
                  type: object
                  properties:
                    name:
                      description: The ServiceAccount that the pods run as.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    disableCreate:
                      description: Uses a ServiceAccount that exists already.
                      type: boolean
                    labels:
                      description: Labels for the ServiceAccount.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Annotations for the ServiceAccount, such as a cloud identity.
                      type: object
                      additionalProperties:
                        type: string
                terminationGracePeriodSeconds:
                  description: How long a stopping pod may take. Defaults to 30.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                podIPFamily:
                  description: The family of the pods' first IP address, on which replicas reach each other. Defaults to that of the Service.
                  type: string
                  enum:
                    - IPv4
                    - IPv6
                extraArgs:
                  description: Arguments added after ours.
                  type: array
                  items:
                    type: string
                extraEnv:
                  description: Environment variables added after ours, in this order.
                  type: array
                  items:
                    description: An environment variable.
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: Its name.
                        minLength: 1
                        type: string
                      value:
                        description: Its value. `$(NAME)` expands to an earlier variable.
                        type: string
                      valueFrom:
                        description: Where its value comes from, as in a Pod.
                        x-kubernetes-preserve-unknown-fields: true
                        type: object
                        properties:
                          secretKeyRef:
                            description: A key of a Secret in this namespace.
                            type: object
                            required:
                              - key
                            properties:
                              name:
                                description: The Secret's name.
                                type: string
                              key:
                                description: The data key.
                                type: string
                              optional:
                                description: Lets the pod start without it.
                                type: boolean
                          configMapKeyRef:
                            description: A key of a ConfigMap in this namespace.
                            type: object
                            required:
                              - key
                            properties:
                              name:
                                description: The ConfigMap's name.
                                type: string
                              key:
                                description: The data key.
                                type: string
                              optional:
                                description: Lets the pod start without it.
                                type: boolean
                resources:
                  description: The container's compute resources.
                  x-kubernetes-preserve-unknown-fields: true
                  type: object
                  properties:
                    requests:
                      description: What is reserved for it.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    limits:
                      description: What it may use at most.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                imagePullSecrets:
                  description: Secrets for pulling the image.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                podLabels:
                  description: Labels for the pods. They cannot replace the selector's.
                  type: object
                  additionalProperties:
                    type: string
                podAnnotations:
                  description: Annotations for the pods.
                  type: object
                  additionalProperties:
                    type: string
                nodeSelector:
                  description: Labels that a pod's node must have.
                  type: object
                  additionalProperties:
                    type: string
                tolerations:
                  description: Taints that the pods tolerate.
                  type: array
                  items:
                    description: A toleration, as in a Pod.
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                affinity:
                  description: The pods' affinity, as in a Pod.
                  x-kubernetes-preserve-unknown-fields: true
                  type: object
                topologySpreadConstraints:
                  description: How the pods spread.
                  type: array
                  items:
                    description: A constraint, as in a Pod.
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                volumes:
                  description: Further volumes.
                  type: array
                  items:
                    description: A volume, as in a Pod.
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: Its name.
                        type: string
                volumeMounts:
                  description: Where the container mounts them.
                  type: array
                  items:
                    description: A volume mount, as in a Pod.
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                    required:
                      - name
                      - mountPath
                    properties:
                      name:
                        description: The volume's name.
                        type: string
                      mountPath:
                        description: Where it appears.
                        type: string
                securityContext:
                  description: Container settings, laid over defaults that meet Pod Security "restricted".
                  x-kubernetes-preserve-unknown-fields: true
                  type: object
                podSecurityContext:
                  description: Pod settings, laid over defaults that meet Pod Security "restricted".
                  x-kubernetes-preserve-unknown-fields: true
                  type: object
                podTemplate:
                  description: "A pod template, laid over the one that is rendered: sidecars, init containers, `envFrom`, a priority class and the rest."
                  x-kubernetes-preserve-unknown-fields: true
                  type: object
                deletionPolicy:
                  description: "`Retain` leaves what was applied in Coder when this object is deleted. Defaults to `Delete`."
                  type: string
                  enum:
                    - Delete
                    - Retain
            status:
              description: What Coder and the cluster hold for this proxy.
              type: object
              properties:
                observedGeneration:
                  default: -1
                  description: The generation that the conditions describe; -1 at first.
                  type: integer
                conditions:
                  description: Exactly one of `Ready`, `Reconciling` and `Stalled` is true. The others give detail.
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
                phase:
                  description: "`Ready` with at least one ready pod, otherwise `Pending`."
                  type: string
                readyReplicas:
                  description: The pods that are ready.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                registered:
                  description: True if this object registered the proxy in Coder.
                  type: boolean
                proxyID:
                  description: That proxy's ID.
                  type: string
                health:
                  description: "Coder's last verdict on it: `ok`, `unregistered`, `unreachable` or `unhealthy`."
                  type: string
                proxyTokenSecretRef:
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
                records:
                  description: What this object may own in Coder.
                  type: array
                  items:
                    description: Something that this object may own in Coder.
                    type: object
                    required:
                      - state
                      - ownerUID
                      - attempt
                      - controlPlaneRefName
                      - coderURL
                      - name
                    properties:
                      state:
                        description: Where the record stands between its create and its delete.
                        type: string
                        enum:
                          - intended
                          - abandoned
                          - unpublished
                          - applied
                          - replaced
                          - retired
                      ownerUID:
                        description: The UID of the object that owns it.
                        type: string
                      attempt:
                        description: Its number among that object's creates.
                        minimum: 0
                        maximum: 2147483647
                        type: integer
                      markedBy:
                        description: The UID that its mark and hash derive from, if it was adopted from another object.
                        type: string
                      controlPlaneRefName:
                        description: The control plane whose token made it.
                        type: string
                      controlPlaneNamespace:
                        description: That control plane's namespace, if it is not the owner's.
                        type: string
                      controlPlaneUID:
                        description: That control plane's UID. Only its token is used for the record.
                        type: string
                      coderURL:
                        description: The URL of the Coder that holds it.
                        type: string
                      deploymentID:
                        description: That Coder's deployment ID.
                        type: string
                      organizationName:
                        description: The organization, as the spec named it.
                        type: string
                      organizationID:
                        description: The organization's ID.
                        type: string
                      name:
                        description: Its name in Coder; without its mark until its ID is known.
                        type: string
                      requestedName:
                        description: The name that the spec gave, if `name` also holds a mark.
                        type: string
                      id:
                        description: Its ID in Coder. Nothing is changed or deleted without it.
                        type: string
                      traits:
                        description: "What Coder cannot change after the create: a key's tags hash, a provider's type."
                        type: string
                      tags:
                        description: The tags of a tenant's key, by which its admission is judged.
                        type: object
                        additionalProperties:
                          type: string
                      markKey:
                        description: The fingerprint of the mark key, if it is created under a mark.
                        type: string
                      legacyLabel:
                        description: The display name under which it was being created before a take-over.
                        type: string
                      secretRef:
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
                      valueHash:
                        description: A keyed hash of the secret value.
                        type: string
                      rotation:
                        description: A hash of the rotation request that it answers.
                        type: string
                      graceSeconds:
                        description: The longest grace period of any pod that used it.
                        minimum: 0
                        maximum: 2147483647
                        type: integer
                      signalUnseen:
                        description: A pod that used it may take jobs for some time after it was told to stop.
                        type: boolean
                      intendedAt:
                        description: When its create was decided.
                        type: string
                      unanswered:
                        description: When a write for it last got no answer.
                        type: string
                      unconfirmed:
                        description: Coder has not listed it since its ID was stored.
                        type: boolean
                      neverApplied:
                        description: No pod template ever named it.
                        type: boolean
                      holdsName:
                        description: Its replacement needs its name, so the pods are stopped until it is gone.
                        type: boolean
                      retainable:
                        description: It was applied and nothing has taken its place, so `Retain` can still keep it.
                        type: boolean
                      foreignID:
                        description: The ID of a resource with its name that someone else is known to have made.
                        type: string
                      reissue:
                        description: Its secret value is lost, and Coder is to issue another.
                        type: boolean
                      lostAt:
                        description: When the value of a resource that is to be retained was first missed.
                        type: string
                      abandonedAt:
                        description: When a sync first saw it abandoned.
                        type: string
                      drainUntil:
                        description: When the last pod that uses it must have stopped.
                        type: string
                      expiresAt:
                        description: When a resource that could not be deleted has ended by itself, at the latest.
                        type: string
                      retryAt:
                        description: When a failed cleanup is tried again.
                        type: string
                      problem:
                        description: Why the record cannot move on.
                        type: object
                        required:
                          - reason
                          - message
                        properties:
                          reason:
                            description: The cause, in one word.
                            type: string
                            enum:
                              - ControlPlaneChanged
                              - NoAccess
                              - Unverified
                              - NameInUse
                              - Forbidden
                              - Unlicensed
                              - RateLimited
                              - Rejected
                              - AnswerMismatch
                              - CoderFailed
                          message:
                            description: The cause, for a person.
                            type: string
                          since:
                            description: Since when Coder has not said whether pods still use a replaced resource.
                            type: string
                fence:
                  description: Makes the API server refuse a ledger that was computed from a stale view.
                  default:
                    revision: 0
                  x-kubernetes-validations:
                    - rule: self == oldSelf || self.revision > oldSelf.revision
                      message: this status was computed from a stale view; the next sync will catch up
                  type: object
                  required:
                    - revision
                  properties:
                    revision:
                      minimum: 0
                      description: Rises whenever the ledger changes.
                      type: integer
                    digest:
                      description: A digest of the ledger.
                      maxLength: 32
                      type: string
                attempts:
                  description: The last attempt number. It only rises.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                budgetFullAt:
                  description: When the allowance of replacements is whole again.
                  type: string
              default: {}
