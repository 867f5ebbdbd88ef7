# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderchatmodels.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderChatModel
    listKind: CoderChatModelList
    plural: coderchatmodels
    singular: coderchatmodel
    shortNames:
      - cmodel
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
          jsonPath: .spec.organizationName
        - name: Provider
          type: string
          jsonPath: .spec.providerRef.name
        - name: Model
          type: string
          jsonPath: .spec.model
        - name: Default
          type: boolean
          jsonPath: .status.isDefault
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
          description: Manages a model for Coder's agents, on the provider of a CoderAIProvider.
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
              description: A model that Coder's agents can run, in one organization.
              type: object
              required:
                - controlPlaneRef
                - providerRef
                - model
                - contextLimit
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
                organizationName:
                  description: The Coder organization. It cannot change.
                  default: default
                  maxLength: 32
                  pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                  type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change; create another object
                providerRef:
                  description: The CoderAIProvider that serves the model.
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
                      description: "Its namespace: this object's, which is the default, or the control plane's."
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                model:
                  description: The provider's identifier for the model, such as `gpt-4o`.
                  maxLength: 2048
                  pattern: ^[^\s\v\x85\xA0]+$
                  type: string
                displayName:
                  description: The name that users see. Defaults to `model`.
                  maxLength: 128
                  pattern: ^[^\s\v\x85\xA0]([\s\S]*[^\s\v\x85\xA0])?$
                  type: string
                contextLimit:
                  description: The size of the model's context window, in tokens.
                  minimum: 1
                  maximum: 2147483647
                  type: integer
                compressionThreshold:
                  description: The percentage of the context window at which a chat is summarized.
                  minimum: 0
                  maximum: 100
                  default: 70
                  type: integer
                maxOutputTokens:
                  description: The most tokens in one answer. Without this field, Coder's value is left alone.
                  minimum: 1
                  maximum: 2147483647
                  type: integer
                enabled:
                  description: Whether Coder offers it.
                  default: true
                  type: boolean
                default:
                  description: Makes it the organization's default model, while it is enabled.
                  type: boolean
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
              description: What Coder holds for this model.
              type: object
              properties:
                modelID:
                  description: The model's ID in Coder.
                  type: string
                organizationID:
                  description: The ID of the organization that holds it.
                  type: string
                isDefault:
                  description: Whether Coder last showed it as the organization's default.
                  type: boolean
                defaultGeneration:
                  description: The last generation in which it was the default.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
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
              default: {}
