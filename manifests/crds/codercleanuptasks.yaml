# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codercleanuptasks.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Cluster
  names:
    kind: CoderCleanupTask
    listKind: CoderCleanupTaskList
    plural: codercleanuptasks
    singular: codercleanuptask
    shortNames:
      - ctask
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
        - name: Kind
          type: string
          jsonPath: .spec.owner.kind
        - name: Object
          type: string
          jsonPath: .spec.owner.name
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
          description: Keeps one object's records outside its namespace, until Coder confirms that their things are gone. coder-sync makes and deletes these.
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
              description: Whose records it holds. Only coder-sync writes this.
              type: object
              required:
                - owner
                - controlPlaneNamespace
              properties:
                owner:
                  description: The object.
                  type: object
                  required:
                    - kind
                    - namespace
                    - name
                    - uid
                  properties:
                    kind:
                      description: Its kind.
                      type: string
                    namespace:
                      description: Its namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    name:
                      description: Its name.
                      type: string
                    uid:
                      description: Its UID.
                      type: string
                controlPlaneNamespace:
                  description: Only a control plane in this namespace is used for the records.
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                revokes:
                  description: The object is a tenant with a secret value, which is revoked once the object or its admission is gone.
                  type: boolean
                importID:
                  description: Such a task holds no records. It only says whether the object may import this ID.
                  type: string
                forget:
                  description: The records that `coder.com/forget-records` on a CoderCleanup names.
                  type: string
                inherited:
                  description: "Set by coder-sync: records that are moving from the cluster's CoderCleanup to their tasks, by digest."
                  type: object
                  additionalProperties:
                    type: string
            status:
              description: The object's records.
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
                entries:
                  description: The records.
                  type: array
                  items:
                    description: One record, and who is to end it.
                    type: object
                    required:
                      - phase
                      - record
                    properties:
                      phase:
                        description: "`Copied` while the object is in charge, `Sweeping` once the task is, and `Ended` if only the object still lists it."
                        type: string
                        enum:
                          - Copied
                          - Sweeping
                          - Ended
                      unwantedSince:
                        description: When its object or its admission was first seen to be going.
                        type: string
                      record:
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
                storedBy:
                  description: The UID of the task that stored them. A restored task has another.
                  type: string
                finished:
                  description: It has no records and expects none, so it is deleted.
                  type: boolean
                import:
                  description: Whether the object may import that ID.
                  type: object
                  required:
                    - id
                  properties:
                    id:
                      description: The ID.
                      type: string
                    refusal:
                      description: Why it may not.
                      type: string
                inherited:
                  description: The digests in `spec.inherited` that are stored.
                  type: array
                  items:
                    description: A digest.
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
              default: {}
