# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codertemplates.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderTemplate
    listKind: CoderTemplateList
    plural: codertemplates
    singular: codertemplate
    shortNames:
      - ctpl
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
        - name: Active
          type: string
          jsonPath: .status.activeVersion.name
        - name: Latest
          type: string
          jsonPath: .status.latestVersion.name
        - name: Import
          type: string
          jsonPath: .status.latestVersion.import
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
          description: Manages a template in Coder, with a version for each change of its source.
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
              description: A template, and the source of its versions.
              type: object
              required:
                - controlPlaneRef
                - source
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
                organizationName:
                  description: The organization. Defaults to `default`.
                  maxLength: 32
                  pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                  type: string
                name:
                  description: Its name in Coder. Defaults to this object's name. A change renames the template.
                  maxLength: 32
                  pattern: ^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$
                  type: string
                source:
                  description: The Terraform files. Together they may have 1 MiB.
                  type: object
                  properties:
                    files:
                      description: Files by path, such as `main.tf` or `modules/net/main.tf`.
                      type: object
                      additionalProperties:
                        type: string
                    configMaps:
                      description: ConfigMaps whose keys become files, from both `data` and `binaryData`.
                      maxItems: 64
                      type: array
                      items:
                        description: One ConfigMap.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            description: Its name, in this namespace.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                            minLength: 1
                          path:
                            description: The folder for its files. Defaults to the top folder.
                            maxLength: 255
                            type: string
                variables:
                  description: Values for the source's variables. Any other variable has its default.
                  maxItems: 256
                  type: array
                  items:
                    description: One variable, with either `value` or `secretKeyRef`.
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: Its name in the source.
                        minLength: 1
                        maxLength: 255
                        type: string
                      value:
                        description: Its value, as `terraform -var` takes it. Put quotes around numbers and `true`.
                        type: string
                      secretKeyRef:
                        description: A value from a Secret that is opted in for Coder's URL. The source must declare the variable `sensitive`.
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
                provisionerTags:
                  description: The tags that a provisioner needs to import it and build from it.
                  maxProperties: 64
                  type: object
                  additionalProperties:
                    type: string
                activeVersion:
                  description: The name of a version to keep active. Empty follows the newest import that succeeded.
                  maxLength: 64
                  pattern: ^([a-zA-Z0-9]+([_.-][a-zA-Z0-9]+)*)?$
                  type: string
                displayName:
                  description: The name that people see.
                  maxLength: 64
                  pattern: ^(\S(.*\S)?)?$
                  type: string
                description:
                  description: A sentence about it.
                  maxLength: 127
                  type: string
                icon:
                  description: An icon's URL, or a path such as `/icon/k8s.png`.
                  maxLength: 256
                  type: string
                allowUserCancelWorkspaceJobs:
                  description: Users may cancel their builds.
                  type: boolean
                requireActiveVersion:
                  description: Workspaces start only on the active version. Needs a licence.
                  type: boolean
                deprecationMessage:
                  description: Any text here blocks new workspaces, and an empty one allows them again. Needs a licence.
                  maxLength: 1024
                  type: string
                scheduling:
                  description: When Coder starts and stops workspaces. What is left out stays as it is in Coder.
                  type: object
                  properties:
                    defaultTTL:
                      description: How long a workspace runs by default. `0s` means without end. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                    activityBump:
                      description: How far activity puts a workspace's stop off. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                    allowUserAutostart:
                      description: Users may schedule starts. Needs a licence.
                      type: boolean
                    allowUserAutostop:
                      description: Users may choose their own time to stop. Needs a licence.
                      type: boolean
                    autostartDays:
                      description: The days on which scheduled starts happen. Needs a licence.
                      maxItems: 7
                      type: array
                      items:
                        description: A day.
                        type: string
                        enum:
                          - monday
                          - tuesday
                          - wednesday
                          - thursday
                          - friday
                          - saturday
                          - sunday
                    autostopRequirement:
                      description: Regular stops in each user's quiet hours. Needs a licence.
                      type: object
                      required:
                        - days
                      properties:
                        days:
                          description: The days of those stops.
                          maxItems: 7
                          type: array
                          items:
                            description: A day.
                            type: string
                            enum:
                              - monday
                              - tuesday
                              - wednesday
                              - thursday
                              - friday
                              - saturday
                              - sunday
                        weeks:
                          description: The weeks between them. Defaults to 1.
                          minimum: 1
                          maximum: 16
                          type: integer
                    failureTTL:
                      description: When Coder stops a failed workspace. `0s` means never. Needs a licence. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                    timeTilDormant:
                      description: When Coder marks an unused workspace dormant. `0s` means never. Needs a licence. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                access:
                  description: The whole list of who has access. Without this, the list stays as it is. Needs a licence.
                  type: object
                  properties:
                    groups:
                      description: The groups that may use it. `Everyone` is the whole organization.
                      maxItems: 100
                      type: array
                      items:
                        description: A group's name.
                        minLength: 1
                        maxLength: 255
                        type: string
                    adminGroups:
                      description: The groups that may also change it.
                      maxItems: 100
                      type: array
                      items:
                        description: A group's name.
                        minLength: 1
                        maxLength: 255
                        type: string
                deletionPolicy:
                  description: "`Delete` deletes the template with this object, and when the spec moves to another organization or Coder. `Retain` never deletes it."
                  default: Retain
                  type: string
                  enum:
                    - Delete
                    - Retain
            status:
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
                templateID:
                  description: The template's ID in Coder.
                  type: string
                organizationID:
                  description: Its organization's ID.
                  type: string
                versionsOf:
                  description: The attempt number of the record that the versions here belong to.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                upload:
                  description: The source's archive in Coder.
                  type: object
                  required:
                    - digest
                    - fileID
                  properties:
                    digest:
                      description: A digest of the source, and of the Coder that has it.
                      type: string
                    fileID:
                      description: The file's ID.
                      type: string
                latestVersion:
                  description: The version for the present source, variables and tags.
                  type: object
                  required:
                    - name
                    - import
                  properties:
                    name:
                      description: Its name.
                      type: string
                    id:
                      description: Its ID.
                      type: string
                    import:
                      description: How its import stands. `Rejected` means that Coder would not create the version.
                      type: string
                      enum:
                        - Uploading
                        - Pending
                        - Running
                        - Succeeded
                        - Failed
                        - Rejected
                    failure:
                      description: Why it failed, as far as that is safe to show.
                      type: string
                desiredVersion:
                  description: The version that is kept active.
                  type: object
                  required:
                    - name
                    - id
                  properties:
                    name:
                      description: Its name.
                      type: string
                    id:
                      description: Its ID.
                      type: string
                activeVersion:
                  description: The version that Coder last showed as active.
                  type: object
                  required:
                    - name
                    - id
                  properties:
                    name:
                      description: Its name.
                      type: string
                    id:
                      description: Its ID.
                      type: string
                overriddenVersion:
                  description: A version that someone made active in Coder, in place of the desired one.
                  type: object
                  required:
                    - name
                    - id
                    - noticedAt
                  properties:
                    name:
                      description: Its name.
                      type: string
                    id:
                      description: Its ID.
                      type: string
                    noticedAt:
                      description: When that was noticed.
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
