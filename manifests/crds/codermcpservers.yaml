# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codermcpservers.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderMCPServer
    listKind: CoderMCPServerList
    plural: codermcpservers
    singular: codermcpserver
    shortNames:
      - cmcp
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
        - name: Organization
          type: string
          jsonPath: .spec.organization
        - name: Slug
          type: string
          jsonPath: .spec.slug
        - name: Auth
          type: string
          jsonPath: .spec.auth.type
        - name: Enabled
          type: boolean
          jsonPath: .status.enabled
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
          description: Manages an MCP server config in a Coder organization, with its credentials from Secrets.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: An MCP server that Coder's agents may use.
              type: object
              required:
                - controlPlaneRef
                - url
              properties:
                controlPlaneRef:
                  description: The control plane whose Coder this is for. It cannot change.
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
                      description: Its namespace, if that is another, and its `spec.tenants` admits this one. It cannot change.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change; create another object
                organization:
                  description: The Coder organization. It cannot change.
                  maxLength: 32
                  pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                  type: string
                  x-kubernetes-validations:
                    - rule: '!(self in ["new","create"])'
                      message: must not be new or create, which Coder reserves
                    - rule: self == oldSelf
                      message: cannot change; create another object
                  default: default
                slug:
                  description: Its name in that organization; the model sees `<slug>__<tool>`. Defaults to this object's name. It cannot change.
                  maxLength: 32
                  pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                  type: string
                displayName:
                  description: The name that Coder shows. Defaults to this object's name.
                  maxLength: 128
                  pattern: ^[^\s\v\x85\xA0]([\s\S]*[^\s\v\x85\xA0])?$
                  type: string
                description:
                  description: What Coder says about it.
                  maxLength: 512
                  pattern: ^[^\s\v\x85\xA0]([\s\S]*[^\s\v\x85\xA0])?$
                  type: string
                iconURL:
                  description: The URL or path of an icon, or an emoji.
                  maxLength: 2048
                  pattern: ^[^\s\v\x85\xA0]+$
                  type: string
                url:
                  description: The server's endpoint.
                  minLength: 1
                  maxLength: 2048
                  type: string
                  x-kubernetes-validations:
                    - rule: self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''
                      message: must be an http or https URL with a host, and without user info, white space or a bad % escape
                transport:
                  description: How Coder talks to it.
                  default: streamable_http
                  type: string
                  enum:
                    - streamable_http
                    - sse
                availability:
                  description: Whether chats use it. `force_on` needs the control plane's `mcpServers.allowForceOn`.
                  default: default_off
                  type: string
                  enum:
                    - force_on
                    - default_on
                    - default_off
                enabled:
                  description: Whether Coder offers it.
                  default: true
                  type: boolean
                allowInPlanMode:
                  description: Offers its tools in plan mode too.
                  type: boolean
                modelIntent:
                  description: Has the model state its intent with each tool call.
                  type: boolean
                forwardCoderHeaders:
                  description: Sends Coder's identity headers to the server.
                  type: boolean
                auth:
                  description: How Coder authenticates to the server. Defaults to type `none`.
                  type: object
                  required:
                    - type
                  properties:
                    type:
                      description: Says which of the other fields is given.
                      type: string
                      enum:
                        - none
                        - api_key
                        - custom_headers
                        - oauth2
                    apiKey:
                      description: For type `api_key`.
                      type: object
                      required:
                        - header
                        - secretRef
                      properties:
                        header:
                          description: The header's name.
                          maxLength: 128
                          pattern: ^[-!#$%&'*+.^_`|~0-9A-Za-z]+$
                          type: string
                          x-kubernetes-validations:
                            - rule: "!self.lowerAscii().matches('^(x-coder-.*|host|content-(length|type|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|accept|accept-encoding|proxy-(authorization|connection)|mcp-(session-id|protocol-version)|last-event-id)$')"
                              message: is a header that Coder or HTTP itself sets
                        secretRef:
                          description: The header's whole value. The Secret must allow the origin of `url`.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              description: The Secret's name, in this namespace.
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
                    customHeaders:
                      description: For type `custom_headers`.
                      minItems: 1
                      maxItems: 16
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      type: array
                      items:
                        description: A header.
                        type: object
                        required:
                          - name
                          - secretRef
                        properties:
                          name:
                            description: The header's name.
                            maxLength: 128
                            pattern: ^[-!#$%&'*+.^_`|~0-9A-Za-z]+$
                            type: string
                            x-kubernetes-validations:
                              - rule: "!self.lowerAscii().matches('^(x-coder-.*|host|content-(length|type|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|accept|accept-encoding|proxy-(authorization|connection)|mcp-(session-id|protocol-version)|last-event-id)$')"
                                message: is a header that Coder or HTTP itself sets
                          secretRef:
                            description: The header's whole value. The Secret must allow the origin of `url`.
                            type: object
                            required:
                              - name
                              - key
                            properties:
                              name:
                                description: The Secret's name, in this namespace.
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
                      x-kubernetes-validations:
                        - rule: self.all(a, self.exists_one(b, a.name.lowerAscii() == b.name.lowerAscii()))
                          message: must not name a header twice, in any letter case
                    oauth2:
                      description: "For type `oauth2`: a client that is already registered."
                      type: object
                      required:
                        - clientID
                        - clientSecretRef
                        - authURL
                        - tokenURL
                      properties:
                        clientID:
                          description: The client's ID.
                          maxLength: 256
                          pattern: ^[^\s\v\x85\xA0]+$
                          type: string
                        clientSecretRef:
                          description: The client's secret. The Secret must allow the origins of `url` and of these URLs.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              description: The Secret's name, in this namespace.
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
                        authURL:
                          description: The authorization endpoint.
                          minLength: 1
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                            - rule: self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''
                              message: must be an http or https URL with a host, and without user info, white space or a bad % escape
                        tokenURL:
                          description: The token endpoint.
                          minLength: 1
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                            - rule: self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''
                              message: must be an http or https URL with a host, and without user info, white space or a bad % escape
                        revocationURL:
                          description: The revocation endpoint.
                          minLength: 1
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                            - rule: self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''
                              message: must be an http or https URL with a host, and without user info, white space or a bad % escape
                            - rule: self.startsWith('https://')
                              message: must be an https URL
                        scopes:
                          description: The scopes to ask for.
                          maxItems: 32
                          x-kubernetes-list-type: set
                          type: array
                          items:
                            description: A scope.
                            maxLength: 256
                            pattern: ^[!#-\[\]-~]+$
                            type: string
                  x-kubernetes-validations:
                    - rule: has(self.apiKey) == (self.type == 'api_key')
                      message: apiKey is required for auth type api_key, and allowed for no other
                    - rule: has(self.customHeaders) == (self.type == 'custom_headers')
                      message: customHeaders is required for auth type custom_headers, and allowed for no other
                    - rule: has(self.oauth2) == (self.type == 'oauth2')
                      message: oauth2 is required for auth type oauth2, and allowed for no other
                  default:
                    type: none
                toolAllowList:
                  description: The only tools that are offered; an empty list sets no limit. Without this field, Coder's list is left alone.
                  maxItems: 256
                  x-kubernetes-list-type: set
                  type: array
                  items:
                    description: A tool's name.
                    maxLength: 128
                    pattern: ^[^\s\v\x85\xA0]([\s\S]*[^\s\v\x85\xA0])?$
                    type: string
                toolDenyList:
                  description: Tools that are never offered. Without this field, Coder's list is left alone.
                  maxItems: 256
                  x-kubernetes-list-type: set
                  type: array
                  items:
                    description: A tool's name.
                    maxLength: 128
                    pattern: ^[^\s\v\x85\xA0]([\s\S]*[^\s\v\x85\xA0])?$
                    type: string
                access:
                  description: Who may use it. Without this block, Coder's access list is left alone.
                  type: object
                  properties:
                    groups:
                      description: Exactly these groups. `Everyone` is all members; none leaves only admins.
                      maxItems: 64
                      x-kubernetes-list-type: set
                      type: array
                      items:
                        description: A group, by its name in Coder.
                        minLength: 1
                        type: string
                deletionPolicy:
                  description: "`Retain` leaves what was applied in Coder when this object is deleted. Defaults to `Delete`."
                  type: string
                  enum:
                    - Delete
                    - Retain
            status:
              description: What Coder holds for this server.
              type: object
              properties:
                configID:
                  description: The config's ID in Coder.
                  type: string
                organizationID:
                  description: The ID of the organization that holds it.
                  type: string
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
                appliedGeneration:
                  description: The last generation that Coder held completely.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                enabled:
                  description: What Coder last showed.
                  type: boolean
                held:
                  description: What Coder is known to hold, by which an admin's acts are told from ours.
                  type: object
                  required:
                    - id
                    - generation
                    - enabled
                    - keyIDs
                  properties:
                    id:
                      description: The Coder ID that this describes.
                      type: string
                    generation:
                      description: The generation that has taken account of all that Coder showed before it.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    enabled:
                      description: It was enabled, and we have not disabled it since.
                      type: boolean
                    keyIDs:
                      description: The credentials that Coder showed.
                      type: array
                      items:
                        type: string
                    keyMask:
                      description: A keyed hash of how Coder showed them.
                      type: string
                    credential:
                      description: A keyed hash of their values. Absent while those are in doubt.
                      type: string
                    sources:
                      description: The Secrets that they came from.
                      type: array
                      items:
                        description: A Secret whose value Coder holds.
                        type: object
                        required:
                          - name
                          - key
                          - origins
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                          key:
                            description: The data key.
                            type: string
                          origins:
                            description: Where Coder sends that value.
                            type: array
                            items:
                              type: string
                    updates:
                      description: Updates whose answer has not been recorded.
                      type: array
                      items:
                        description: An update that may have been sent, or is about to be.
                        type: object
                        required:
                          - request
                          - basis
                        properties:
                          request:
                            description: A keyed hash of its body.
                            type: string
                          basis:
                            description: A digest of what Coder showed when it was decided. It is sent only while Coder shows that.
                            type: string
                          enabled:
                            description: What it sets `enabled` to.
                            type: boolean
                          keyMask:
                            description: A keyed hash of how Coder would show the credential that it carries.
                            type: string
                          witnesses:
                            description: The settings by which an enable is seen to have landed.
                            type: array
                            items:
                              type: string
                          expected:
                            description: A digest of those settings once it has.
                            type: string
                          settlesAt:
                            description: "Set once it will not be sent again: the last moment at which it can land."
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
                refusal:
                  description: A write that is not repeated as it is.
                  type: object
                  required:
                    - request
                    - problem
                  properties:
                    request:
                      description: A keyed hash of the generation and what was sent.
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
                    retryAt:
                      description: When it is tried again all the same.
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
                createAttemptTime:
                  description: "From the Go operator: when it sent a create whose outcome it never learned. Read once, then dropped."
                  type: string
                createNonce:
                  description: "From the Go operator: the display name of that create, copied from its cleanup record. Read once, then dropped."
                  type: string
                deploymentID:
                  description: "From the Go operator: Coder's deployment ID, copied from its cleanup record. Read once, then dropped."
                  type: string
                credentials:
                  description: "From the Go operator: the credentials that it had sent. Read once, then dropped."
                  type: array
                  items:
                    description: One credential.
                    type: object
                    required:
                      - field
                    properties:
                      field:
                        description: Which one.
                        type: string
                      secretName:
                        description: "From the Go operator: the Secret's name. Read once, then dropped."
                        type: string
                      secretKey:
                        description: "From the Go operator: the data key. Read once, then dropped."
                        type: string
                      secretUID:
                        description: "From the Go operator: the Secret's UID. Read once, then dropped."
                        type: string
                      secretResourceVersion:
                        description: "From the Go operator: the Secret's version. Read once, then dropped."
                        type: string
              default: {}
          x-kubernetes-validations:
            - rule: "(has(self.spec.slug) ? self.spec.slug : self.metadata.name + '') == (has(oldSelf.spec.slug) ? oldSelf.spec.slug : self.metadata.name + '')"
              message: spec.slug cannot change; create another object
            - rule: has(self.spec.slug) || (size(self.metadata.name) <= 32 && self.metadata.name.matches('^[a-z0-9]+(-[a-z0-9]+)*$'))
              message: give spec.slug, because a slug must be lower-case letters and digits, with single hyphens between them, and at most 32 long
