# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codercleanups.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Cluster
  names:
    kind: CoderCleanup
    listKind: CoderCleanupList
    plural: codercleanups
    singular: codercleanup
    shortNames:
      - ccleanup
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
        - name: Records
          type: integer
          jsonPath: .status.records
        - name: Manual
          type: integer
          jsonPath: .status.manualRecords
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
          description: Reports what deleted objects left in Coder. The one named `cluster` makes another for each namespace that needs it.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: How much it takes on.
              type: object
              properties:
                maxRecordsPerNamespace:
                  description: Beyond this, a namespace's objects keep their records and wait. Defaults to 2000.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                forget:
                  description: "Set by coder-sync for a namespace: the cluster's `coder.com/forget-records`."
                  type: string
                inherited:
                  description: "Set by coder-sync: records that are moving from the cluster's CoderCleanup to their tasks, by digest."
                  type: object
                  additionalProperties:
                    type: string
            status:
              description: What deleted objects left in Coder.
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
                records:
                  description: How many records are left.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                manualRecords:
                  description: How many of them need a person, or their control plane back.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                expiringRecords:
                  description: How many of them name something that ends by itself.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                leftovers:
                  description: Up to 100 of the records, or 10 for a namespace, by the object that owned them.
                  type: array
                  items:
                    description: What one deleted object left in Coder.
                    type: object
                    required:
                      - kind
                      - namespace
                      - name
                      - uid
                      - records
                    properties:
                      kind:
                        description: The object's kind.
                        type: string
                      namespace:
                        description: Its namespace.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      uid:
                        description: Its UID.
                        type: string
                      task:
                        description: The CoderCleanupTask that holds these records. Without one, they are held here.
                        type: string
                      records:
                        description: Its records.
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
                tasks:
                  description: How many CoderCleanupTasks a namespace has.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                attachments:
                  description: The control planes of which a namespace is a tenant.
                  type: array
                  items:
                    description: What this namespace has through one control plane of another.
                    type: object
                    required:
                      - controlPlaneUID
                      - kinds
                    properties:
                      controlPlaneUID:
                        description: That control plane's UID.
                        type: string
                      kinds:
                        description: The kinds of its objects.
                        type: array
                        items:
                          description: A kind.
                          type: string
                      needsToken:
                        description: Something is being deleted or revoked, for which the token is needed.
                        type: boolean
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
          x-kubernetes-validations:
            - rule: self.metadata.name == 'cluster' || self.metadata.name.startsWith('namespace.')
              message: the CoderCleanup that you create is named cluster
