# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderaiproviders.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderAIProvider
    listKind: CoderAIProviderList
    plural: coderaiproviders
    singular: coderaiprovider
    shortNames:
      - caip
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
        - name: Type
          type: string
          jsonPath: .spec.type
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
          description: Manages an AI provider in Coder, with its key from a Secret.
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
              description: An AI provider in Coder, under this object's name.
              type: object
              required:
                - controlPlaneRef
                - type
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
                type:
                  description: The provider's API. It cannot change.
                  type: string
                  enum:
                    - openai
                    - anthropic
                    - azure
                    - bedrock
                    - copilot
                    - google
                    - openai-compat
                    - openrouter
                    - vercel
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change; create another object
                baseURL:
                  description: Where Coder sends requests, and so the key. Types `openai` and `anthropic` default to their own APIs, and the others need it.
                  minLength: 1
                  maxLength: 2048
                  type: string
                  x-kubernetes-validations:
                    - rule: self.matches(r'^https?://[^/?#@\\%\s]+([/?#]([^%\s]|%[0-9a-fA-F]{2})*)?$') && isURL(self) && url(self).getHostname() != ''
                      message: must be an http or https URL with a host, and without user info, white space or a bad % escape
                displayName:
                  description: The name that Coder shows. Defaults to this object's name.
                  maxLength: 128
                  type: string
                icon:
                  description: The URL or path of an icon.
                  maxLength: 2048
                  type: string
                enabled:
                  description: Whether Coder uses it.
                  default: true
                  type: boolean
                apiKeySecretRef:
                  description: The API key. The Secret must allow the origin of `baseURL`. Without it, the provider has no key. Types `bedrock` and `copilot` take none.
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
                bedrock:
                  description: The settings of type `bedrock`.
                  type: object
                  required:
                    - region
                  properties:
                    region:
                      description: The AWS region.
                      maxLength: 32
                      pattern: ^[a-z]{2,4}(-[a-z]+)+-[0-9]+$
                      type: string
                    protocol:
                      description: How Coder calls Bedrock. Defaults to `invoke-model`.
                      type: string
                      enum:
                        - invoke-model
                        - mantle
                    model:
                      description: The main model. Required for `invoke-model`.
                      maxLength: 2048
                      pattern: ^[!-~]+$
                      type: string
                    smallFastModel:
                      description: The model for light work. Required for `invoke-model`.
                      maxLength: 2048
                      pattern: ^[!-~]+$
                      type: string
                    roleARN:
                      description: An IAM role that Coder assumes. Its trust policy needs `status.externalID`.
                      maxLength: 2048
                      pattern: ^arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+$
                      type: string
                    accessKey:
                      description: An AWS access key. Its Secrets must allow the origin of `baseURL` and, with `roleARN`, that of the region's STS. Without it, Coder uses its own AWS identity.
                      type: object
                      required:
                        - idSecretRef
                        - secretRef
                      properties:
                        idSecretRef:
                          description: The access key ID.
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
                        secretRef:
                          description: The secret access key.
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
                    - rule: (has(self.protocol) && self.protocol == 'mantle') || (has(self.model) && has(self.smallFastModel))
                      message: needs model and smallFastModel, unless its protocol is mantle
                deletionPolicy:
                  description: "`Retain` leaves what was applied in Coder when this object is deleted. Defaults to `Delete`."
                  type: string
                  enum:
                    - Delete
                    - Retain
              x-kubernetes-validations:
                - rule: has(self.baseURL) || self.type in ["openai","anthropic"]
                  message: baseURL is required for this type
                - rule: has(self.bedrock) == (self.type == 'bedrock')
                  message: bedrock is required for type bedrock, and allowed for no other
                - rule: '!has(self.apiKeySecretRef) || !(self.type in ["bedrock","copilot"])'
                  message: apiKeySecretRef is not allowed for types bedrock and copilot, which take no API key
                - rule: "!has(self.bedrock) || has(self.bedrock.accessKey) || !has(self.baseURL) || self.baseURL.matches('^https://(vpce-[a-z0-9-]+[.])?bedrock-(runtime|runtime-fips|mantle)[.][a-z]{2,4}(-[a-z]+)+-[0-9]+[.]((vpce[.])?amazonaws[.]com([.]cn)?|api[.]aws)(/|$)')"
                  message: baseURL must be a Bedrock endpoint of AWS, since without bedrock.accessKey Coder signs with its own AWS identity
            status:
              description: What Coder holds for this provider.
              type: object
              properties:
                providerID:
                  description: The provider's ID in Coder.
                  type: string
                externalID:
                  description: The external ID with which Coder assumes `bedrock.roleARN`.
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
                credential:
                  description: "From the Go operator: the key that it had sent. Read once, then dropped."
                  type: object
                  properties:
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
                    keyID:
                      description: The key's ID in Coder.
                      type: string
                    resendAttemptTime:
                      description: Set while it was sending another.
                      type: string
              default: {}
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]+(-[a-z0-9]+)*$')
              message: metadata.name must be lower-case letters and digits, with single hyphens between them, and at most 63 long
            - rule: "!self.metadata.name.matches('^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})$')"
              message: metadata.name must not look like a UUID, since Coder would take it for an ID
