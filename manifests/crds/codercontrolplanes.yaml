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
    shortNames:
      - ccp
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
        - name: Token Expires
          type: string
          jsonPath: .status.tokenExpiresAt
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
              x-kubernetes-validations:
                - rule: "!has(self.database) || !has(self.extraEnv) || !self.extraEnv.exists(e, e.name == 'CODER_PG_CONNECTION_URL')"
                  message: give database or extraEnv CODER_PG_CONNECTION_URL, not both
              type: object
              properties:
                external:
                  description: A Coder that already runs. With this block, nothing is deployed, and the fields that describe pods are ignored.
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
                    headersSecretRef:
                      description: Headers for a sign-in gateway in front of Coder. Pools and proxies in this namespace send them too.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: A Secret with one key for each header. It must be opted in for this URL.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                operatorAccess:
                  description: The token with which this control plane's dependents call Coder.
                  default: {}
                  type: object
                  properties:
                    generatedTokenSecretName:
                      description: The Secret that keeps it. Defaults to `<name>-operator-token`.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    disabled:
                      description: "Without `external`: revokes the tokens that were made here, and makes none."
                      default: false
                      type: boolean
                    tokenSecretRef:
                      description: "Without `external`: your own token, for a Coder that has users. It must be opted in."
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
                allowImports:
                  description: Lets dependents take over what exists in Coder, by the annotation `coder.com/import-id`.
                  type: boolean
                tenants:
                  description: The other namespaces whose objects may use this control plane.
                  maxItems: 256
                  type: array
                  items:
                    description: What some namespaces may do. One entry must allow all that an object asks for.
                    type: object
                    required:
                      - namespaces
                    properties:
                      namespaces:
                        description: The namespaces, by name.
                        minItems: 1
                        maxItems: 256
                        type: array
                        items:
                          description: A namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      kinds:
                        description: Their objects' kinds. Defaults to `CoderProvisioner`.
                        maxItems: 32
                        type: array
                        items:
                          description: A kind.
                          type: string
                          enum:
                            - CoderProvisioner
                            - CoderTemplate
                            - CoderWorkspaceProxy
                            - CoderAIProvider
                            - CoderMCPServer
                            - CoderAIGatewayKey
                            - CoderChatModel
                      organizations:
                        description: The organizations in which they may act. Defaults to `default`.
                        maxItems: 64
                        type: array
                        items:
                          minLength: 1
                          maxLength: 128
                          type: string
                      tags:
                        description: The values that each tag of a pool may have. A pool may have no other tag.
                        type: object
                        additionalProperties:
                          type: array
                          items:
                            type: string
                      anyTags:
                        description: Admits untagged pools, any tags, and templates. Such a tenant can reach every job of its organizations.
                        type: boolean
                      aiProviders:
                        description: The CoderAIProviders in the control plane's namespace that their chat models may use, by name.
                        maxItems: 64
                        type: array
                        items:
                          description: A CoderAIProvider.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                      allowImports:
                        description: Lets their objects take over what exists in Coder, by `coder.com/import-id`.
                        type: boolean
                tenantRevocationLimit:
                  description: How long a tenant's key may go on working once its admission or its object is gone, whatever the tenant does. Defaults to `1h`. A duration such as `90s`, `1h30m` or `30d`.
                  pattern: ^([0-9]{1,9}[smhd]){1,4}$
                  type: string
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
                aiGateway:
                  description: Lets CoderAIGatewayKey objects use this control plane.
                  type: object
                  properties:
                    allowKeys:
                      description: Permits new keys and rotations. A gateway key can read the API key of every AI provider.
                      type: boolean
                templateTests:
                  description: "Unused: accepted so that the Go operator's manifests apply."
                  type: object
                  properties:
                    ownerUserID:
                      description: "Unused: accepted so that the Go operator's manifests apply."
                      type: string
                    allowRetain:
                      description: "Unused: accepted so that the Go operator's manifests apply."
                      type: boolean
                workspacePools:
                  description: "Unused: accepted so that the Go operator's manifests apply."
                  type: object
                  properties:
                    owners:
                      description: "Unused: accepted so that the Go operator's manifests apply."
                      maxItems: 16
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - userID
                      type: array
                      items:
                        description: "Unused: accepted so that the Go operator's manifests apply."
                        type: object
                        required:
                          - userID
                          - templates
                        properties:
                          userID:
                            description: "Unused: accepted so that the Go operator's manifests apply."
                            maxLength: 36
                            pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                            type: string
                          templates:
                            description: "Unused: accepted so that the Go operator's manifests apply."
                            minItems: 1
                            maxItems: 16
                            x-kubernetes-list-type: set
                            type: array
                            items:
                              maxLength: 65
                              pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*[.][a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                              type: string
                          maxWorkspaces:
                            description: "Unused: accepted so that the Go operator's manifests apply."
                            minimum: 1
                            maximum: 100
                            default: 10
                            type: integer
                          shareGroupIDs:
                            description: "Unused: accepted so that the Go operator's manifests apply."
                            maxItems: 16
                            type: array
                            items:
                              maxLength: 36
                              pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                              type: string
                image:
                  description: Coder's image. Without it, a new Coder starts on v2.37.3, and keeps the version that it runs.
                  type: string
                replicas:
                  description: The number of Coder pods.
                  minimum: 0
                  maximum: 2147483647
                  default: 1
                  type: integer
                service:
                  description: The Service in front of Coder. Its type is `ClusterIP` until Coder has its first user.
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
                envFrom:
                  description: ConfigMaps and Secrets whose keys become variables.
                  type: array
                  items:
                    description: A source of environment variables.
                    x-kubernetes-validations:
                      - rule: "!(has(self.configMapRef) && has(self.secretRef))"
                        message: give configMapRef or secretRef, not both
                    type: object
                    properties:
                      prefix:
                        description: Put before each name.
                        type: string
                      configMapRef:
                        description: A ConfigMap whose keys become variables.
                        type: object
                        properties:
                          name:
                            description: Its name.
                            type: string
                          optional:
                            description: Lets the pod start without it.
                            type: boolean
                      secretRef:
                        description: A Secret whose keys become variables.
                        type: object
                        properties:
                          name:
                            description: Its name.
                            type: string
                          optional:
                            description: Lets the pod start without it.
                            type: boolean
                envUseClusterAccessURL:
                  description: Sets `CODER_ACCESS_URL` to the in-cluster URL, unless you set it or `expose` gives a host.
                  default: true
                  type: boolean
                database:
                  description: Coder's PostgreSQL database.
                  type: object
                  required:
                    - connectionSecretRef
                  properties:
                    connectionSecretRef:
                      description: The Secret with its `postgres://` URL.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                          minLength: 1
                        key:
                          description: The data key.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]*$
                          type: string
                          minLength: 1
                storage:
                  description: Where the built-in database lives, if Coder has no other. By default that is the claim `<name>-data`, which outlives this object.
                  type: object
                  properties:
                    size:
                      x-kubernetes-preserve-unknown-fields: true
                      description: The size of a new claim. Defaults to 10Gi.
                    storageClassName:
                      description: The class of a new claim. Defaults to the cluster's default class.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    ephemeral:
                      description: Keeps the data inside the pod, so that every restart erases it.
                      type: boolean
                licenseSecretRef:
                  description: The Secret with a licence to upload.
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
                      description: The data key. Defaults to `license`.
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]*$
                      type: string
                serviceAccount:
                  description: The pods' ServiceAccount. Its name defaults to this object's.
                  default: {}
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
                      default: false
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
                rbac:
                  description: What Coder's built-in provisioners may do in Kubernetes.
                  default: {}
                  type: object
                  properties:
                    workspacePerms:
                      description: Lets templates run workspaces in this namespace, and so read its Secrets, the operator token among them. Defaults to false; `workspaceNamespaces` is the safe way.
                      type: boolean
                    enableDeployments:
                      description: Adds Deployments to the rights over pods and volume claims. Defaults to true.
                      type: boolean
                    extraRules:
                      description: Further rules. Refused unless the install allows them.
                      type: array
                      items:
                        description: A rule, as in a Role.
                        type: object
                        required:
                          - verbs
                        properties:
                          apiGroups:
                            description: The API groups.
                            type: array
                            items:
                              type: string
                          resources:
                            description: The resources.
                            type: array
                            items:
                              type: string
                          resourceNames:
                            description: Limits it to objects of these names.
                            type: array
                            items:
                              type: string
                          verbs:
                            description: The verbs.
                            type: array
                            items:
                              type: string
                    workspaceNamespaces:
                      description: "Further namespaces where workspaces may run. Each must have the label `coder.com/workspaces-from: <this namespace>`."
                      maxItems: 256
                      type: array
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                tls:
                  description: Coder's own TLS.
                  default: {}
                  x-kubernetes-validations:
                    - rule: "!has(self.operatorAccess) || (has(self.secretNames) && size(self.secretNames) > 0)"
                      message: operatorAccess needs secretNames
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
                    operatorAccess:
                      description: How this service verifies Coder. Without it, it trusts the certificate in Coder's own TLS Secret.
                      x-kubernetes-validations:
                        - rule: has(self.caBundleRef) || has(self.serverName)
                          message: give caBundleRef or serverName
                      type: object
                      properties:
                        caBundleRef:
                          description: The ConfigMap with the CA. Provisioner pods get it too.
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
                        serverName:
                          description: The name that the certificate must have. Defaults to the host of `status.url`.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                          minLength: 1
                certs:
                  description: Further CAs that Coder and its git trust. The pods of dependents in this namespace inherit them.
                  default: {}
                  type: object
                  properties:
                    secrets:
                      description: The files.
                      type: array
                      items:
                        description: A PEM file in a Secret.
                        type: object
                        required:
                          - name
                          - key
                        properties:
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                            minLength: 1
                          key:
                            description: The data key.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]*$
                            type: string
                            minLength: 1
                readinessProbe:
                  description: The readiness probe, on `/healthz`.
                  default:
                    enabled: true
                  type: object
                  properties:
                    enabled:
                      description: Defaults to true.
                      type: boolean
                    initialDelaySeconds:
                      description: The wait before the first check.
                      minimum: 0
                      maximum: 2147483647
                      default: 0
                      type: integer
                    periodSeconds:
                      description: The time between checks. Defaults to 10.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    timeoutSeconds:
                      description: How long a check may take. Defaults to 1.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    successThreshold:
                      description: The successes in a row that count. Defaults to 1.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    failureThreshold:
                      description: The failures in a row that count. Defaults to 3.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                livenessProbe:
                  description: The liveness probe, on `/healthz`.
                  default:
                    enabled: false
                  type: object
                  properties:
                    enabled:
                      description: Defaults to false.
                      type: boolean
                    initialDelaySeconds:
                      description: The wait before the first check.
                      minimum: 0
                      maximum: 2147483647
                      default: 0
                      type: integer
                    periodSeconds:
                      description: The time between checks. Defaults to 10.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    timeoutSeconds:
                      description: How long a check may take. Defaults to 1.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    successThreshold:
                      description: The successes in a row that count. Defaults to 1.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    failureThreshold:
                      description: The failures in a row that count. Defaults to 3.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                expose:
                  description: A way in from outside. It is made once Coder has its first user.
                  x-kubernetes-validations:
                    - rule: "!(has(self.ingress) && has(self.gateway))"
                      message: give ingress or gateway, not both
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
                    gateway:
                      description: An HTTPRoute to the plain HTTP port. It needs the Gateway API's CRDs.
                      type: object
                      required:
                        - host
                        - parentRefs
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
                        parentRefs:
                          description: The Gateways to attach to.
                          minItems: 1
                          type: array
                          items:
                            description: A Gateway.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                description: Its name.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                                type: string
                                minLength: 1
                              namespace:
                                description: Its namespace. Defaults to this one.
                                type: string
                              sectionName:
                                description: One of its listeners.
                                type: string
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
                    kind:
                      description: "`Secret` for one of Coder's own TLS Secrets. Otherwise it is in a ConfigMap."
                      type: string
                    name:
                      description: That object's name.
                      type: string
                    key:
                      description: The data key.
                      type: string
                    checksum:
                      description: Changes when the certificates do.
                      type: string
                headers:
                  description: Where pods read the headers of `spec.external.headersSecretRef`.
                  type: object
                  required:
                    - name
                    - key
                    - version
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                    key:
                      description: The data key.
                      type: string
                    version:
                      description: Changes when the headers do.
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
                seededProviders:
                  description: The AI providers that a managed Coder's settings seed. No CoderAIProvider may have these names.
                  type: array
                  items:
                    description: A provider that Coder's settings seed.
                    type: object
                    required:
                      - setting
                    properties:
                      name:
                        description: Its name. Left out if only the kubelet knows it, and then it could be any.
                        type: string
                      setting:
                        description: The flag or variable that seeds it.
                        type: string
                      uncertain:
                        description: The setting cannot be read from here, and may seed nothing.
                        type: boolean
                tenants:
                  description: The other namespaces that have something in Coder through this control plane.
                  type: array
                  items:
                    description: One namespace.
                    type: object
                    required:
                      - namespace
                      - kinds
                    properties:
                      namespace:
                        description: Its name.
                        type: string
                      kinds:
                        description: The kinds of its objects.
                        type: array
                        items:
                          description: A kind.
                          type: string
                phase:
                  description: "`Ready` with at least one ready pod, otherwise `Pending`."
                  type: string
                readyReplicas:
                  description: The pods that are ready.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                operatorTokenID:
                  description: The ID of the token in use.
                  type: string
                licenseLastApplied:
                  description: When the licence was uploaded.
                  type: string
                licenseLastAppliedHash:
                  description: A keyed hash of that licence.
                  type: string
                claimed:
                  description: Whether Coder has its first user, in a database that outlasts a pod. Until then nothing exposes it.
                  type: boolean
                claimedDatabase:
                  description: A keyed hash of the address of the database where that was seen.
                  type: string
                signIn:
                  description: Sign-ins as the owner that failed, or may have left a session behind.
                  type: object
                  required:
                    - failures
                    - retryAt
                    - subject
                  properties:
                    failures:
                      description: How many there were in a row.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    retryAt:
                      description: When the next may be tried.
                      type: string
                    refused:
                      description: Coder refused the last one.
                      type: boolean
                    subject:
                      description: The database that they were for, and a keyed hash of the owner's sign-in.
                      type: string
                companyCAs:
                  description: The CAs of `spec.certs` that dependents inherit.
                  type: array
                  items:
                    description: A PEM file in a Secret.
                    type: object
                    required:
                      - name
                      - key
                      - checksum
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                      key:
                        description: The data key.
                        type: string
                      checksum:
                        description: Changes when the certificates do.
                        type: string
                workspaceAccess:
                  description: The rights that its pods are to have in other namespaces.
                  type: object
                  required:
                    - namespaces
                    - serviceAccountName
                    - roleName
                    - roleBindingName
                    - rules
                  properties:
                    namespaces:
                      description: Those namespaces.
                      type: array
                      items:
                        type: string
                    serviceAccountName:
                      description: The pods' ServiceAccount.
                      type: string
                    roleName:
                      description: The Role's name there.
                      type: string
                    roleBindingName:
                      description: The RoleBinding's name there.
                      type: string
                    rules:
                      description: The Role's rules.
                      type: array
                      items:
                        description: A rule, as in a Role.
                        type: object
                        required:
                          - verbs
                        properties:
                          apiGroups:
                            description: The API groups.
                            type: array
                            items:
                              type: string
                          resources:
                            description: The resources.
                            type: array
                            items:
                              type: string
                          resourceNames:
                            description: Limits it to objects of these names.
                            type: array
                            items:
                              type: string
                          verbs:
                            description: The verbs.
                            type: array
                            items:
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
