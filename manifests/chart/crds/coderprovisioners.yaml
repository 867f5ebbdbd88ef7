# Written by `npm run generate`. Change its source, not this file.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: coderprovisioners.coder.com
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    helm.sh/resource-policy: keep
spec:
  group: coder.com
  scope: Namespaced
  names:
    kind: CoderProvisioner
    listKind: CoderProvisionerList
    plural: coderprovisioners
    singular: coderprovisioner
    shortNames:
      - cprov
    categories:
      - coder
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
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
        - name: Daemons
          type: integer
          jsonPath: .status.connectedDaemons
        - name: Organization
          type: string
          jsonPath: .status.organizationName
        - name: Key
          type: string
          jsonPath: .status.provisionerKeyName
        - name: Phase
          type: string
          jsonPath: .status.phase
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
          description: Runs Coder provisioner daemons, and manages their key in Coder.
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
              description: A pool of provisioner daemons with a key of its own, or one that it is given.
              type: object
              required:
                - controlPlaneRef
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
                  description: The Coder organization. Defaults to `default`, Coder's default one. A given key must be in it, if it is set.
                  maxLength: 128
                  type: string
                key:
                  description: The provisioner key in Coder, and its Secret.
                  type: object
                  properties:
                    secretRef:
                      description: A Secret with a key that exists already. The pool then creates and deletes nothing in Coder, and the other fields of `key` must be unset.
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
                          description: The data key. Defaults to `key`.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]*$
                          type: string
                    name:
                      description: The key's name in Coder. Defaults to this object's name.
                      maxLength: 128
                      type: string
                    naming:
                      description: "`Unique`, the default, appends a mark, so the key never collides, heals by itself after a lost answer and rotates without a gap. `Exact` uses the name as given. While this is unset, a key that exists keeps its name until it is replaced for another reason."
                      type: string
                      enum:
                        - Exact
                        - Unique
                    secretName:
                      description: The Secret to keep the key in. Defaults to `<name>-provisioner-key`.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    secretKey:
                      description: The data key in that Secret. Defaults to `key`.
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]*$
                      type: string
                    rotateAfter:
                      description: Replaces the key when it is this old; at least 10 minutes. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                tags:
                  description: The key's tags, which decide the jobs that its daemons take. A change replaces the key. A given key must have exactly these, if they are set.
                  type: object
                  additionalProperties:
                    type: string
                replicas:
                  description: The number of daemons.
                  minimum: 0
                  maximum: 2147483647
                  default: 1
                  type: integer
                autoscaling:
                  description: Sizes the pool from Coder's job queue. `replicas` is then ignored.
                  type: object
                  required:
                    - maxReplicas
                  properties:
                    minReplicas:
                      description: The fewest daemons. Defaults to 1, since Coder skips autostart and autostop while it has none.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    maxReplicas:
                      description: The most daemons.
                      minimum: 1
                      maximum: 2147483647
                      type: integer
                    scaleDownDelay:
                      description: How long daemons must be surplus before they stop. Defaults to 5 minutes. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                    wakeInterval:
                      description: How long a pool stays at zero before it runs one daemon, so that Coder catches up on autostart and autostop. Defaults to 10 minutes. A duration such as `90s`, `1h30m` or `30d`.
                      pattern: ^([0-9]{1,9}[smhd]){1,4}$
                      type: string
                image:
                  description: Defaults to the control plane's own image, or the stock image at Coder's version.
                  type: string
                terminationGracePeriodSeconds:
                  description: How long a stopping daemon may finish its build. Defaults to 600, or with `autoscaling` to 86400, a day. With less than a day, an autoscaled pool shrinks only while it is idle.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                serviceAccount:
                  description: The pods' ServiceAccount. Its name defaults to `<name>-provisioner`.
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
                rbac:
                  description: What templates that run on this pool may do in Kubernetes.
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
              description: What Coder and the cluster hold for this pool.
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
                replicas:
                  description: The pods that exist. Unset while there is no Deployment.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                readyReplicas:
                  description: The pods that are ready.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                selector:
                  description: The pods' label selector, for the scale subresource.
                  type: string
                connectedDaemons:
                  description: The daemons that Coder lists on the key, without those of pods that are known to have stopped.
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                formerDaemons:
                  description: Tells the daemons of stopped pods, which Coder lists for 3 more minutes, from the rest.
                  type: object
                  properties:
                    replaced:
                      description: The pods that a rollout, or a scale to or from zero, replaces.
                      type: object
                      required:
                        - pods
                      properties:
                        pods:
                          description: A hash of their template, or `none`.
                          type: string
                        createdUntil:
                          description: When Coder first saw the newest of their daemons, if they had any.
                          type: string
                        expiresAt:
                          description: When a daemon that Coder still lists counts again.
                          type: string
                    seenUntil:
                      description: The last heartbeat that Coder had seen when no pod was ready any more.
                      type: string
                autoscaling:
                  description: What autoscaling last saw.
                  type: object
                  required:
                    - pendingJobs
                    - runningJobs
                  properties:
                    pendingJobs:
                      description: Waiting jobs that the key's tags match.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    runningJobs:
                      description: Running jobs that the key's tags match.
                      minimum: 0
                      maximum: 2147483647
                      type: integer
                    scaleDownAt:
                      description: When the next surplus daemon may stop.
                      type: string
                    scaleDownSteps:
                      description: How the pool will shrink, earliest first.
                      type: array
                      items:
                        description: A size that the pool will shrink to, unless it needs more before then.
                        type: object
                        required:
                          - replicas
                          - at
                        properties:
                          replicas:
                            description: The number of daemons.
                            minimum: 0
                            maximum: 2147483647
                            type: integer
                          at:
                            description: When the others will have been surplus for `scaleDownDelay`.
                            type: string
                    wakeAt:
                      description: When a pool at zero starts a daemon for Coder's scheduled builds.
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
                provisionerKeyID:
                  description: "The ID of the applied key: the one that the Secret holds."
                  type: string
                provisionerKeyName:
                  description: Its name in Coder, or that of the given key.
                  type: string
                givenKey:
                  description: The key of `spec.key.secretRef`, as Coder last identified it.
                  type: object
                  required:
                    - id
                    - name
                    - organizationID
                  properties:
                    id:
                      description: Its ID.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    organizationID:
                      description: Its organization's ID.
                      type: string
                    organizationName:
                      description: That organization's name, if the control plane's token could look it up.
                      type: string
                    stoppedAt:
                      description: When a deletion first saw that every pod had been told to stop.
                      type: string
                    unansweredSince:
                      description: Since when that deletion could not tell whether a build runs.
                      type: string
                    drained:
                      description: That deletion no longer waits for builds on it.
                      type: boolean
                organizationID:
                  description: The organization's ID.
                  type: string
                organizationName:
                  description: The organization of the pool's key, or the one in which it is to be made.
                  type: string
                tagsHash:
                  description: A hash of its tags.
                  type: string
                controlPlaneRefName:
                  description: The control plane whose token made it.
                  type: string
                controlPlaneUID:
                  description: That control plane's UID. Only its token is used for the record.
                  type: string
                controlPlaneURL:
                  description: The URL of the Coder that holds it.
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
                appliedKey:
                  description: The rest of the applied key's record.
                  type: object
                  required:
                    - ownerUID
                    - attempt
                  properties:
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
                    controlPlaneNamespace:
                      description: That control plane's namespace, if it is not the owner's.
                      type: string
                    deploymentID:
                      description: That Coder's deployment ID.
                      type: string
                    requestedName:
                      description: The name that the spec gave, if `name` also holds a mark.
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
                pendingKeys:
                  description: Keys that are about to be made, not yet applied, or not yet confirmed deleted.
                  type: array
                  items:
                    description: Another key that may exist in Coder.
                    type: object
                    required:
                      - controlPlaneRefName
                      - coderURL
                      - keyName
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
                      requestedName:
                        description: The name that the spec gave, if `name` also holds a mark.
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
                      keyName:
                        description: Its name in Coder; without its mark until its ID is known.
                        type: string
                      keyID:
                        description: Its ID in Coder. Nothing is changed or deleted without it.
                        type: string
                      tagsHash:
                        description: "What Coder cannot change after the create: a key's tags hash, a provider's type."
                        type: string
                      unpublished:
                        description: True until the Secret is seen to hold it.
                        type: boolean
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
