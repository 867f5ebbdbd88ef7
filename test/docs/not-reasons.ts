// Strings in the source that are shaped like condition reasons, but are not.

export const NOT_REASONS = [
  // Conditions' types and statuses.
  `Autoscaling ChangedInCoder ChildrenApplied CleanupPending CoderAnswering ControlPlaneChangedKeyKept
  ControlPlaneReady CredentialsReady DeploymentReady EarlierKeysFound False HTTPRouteReady LicenseApplied
  OperatorTLSReady OperatorTokenExposed OperatorTokenSecretOwned ProvisionerKeySecretReady Reconciling
  ServiceCertificateValid Stalled TokenExpiring TokensRevoked True Unknown UnverifiedKeyKept
  WorkspaceNamespacesReady`,
  // The problems that a record can have. `problemResult` turns them into reasons.
  `AnswerMismatch CoderFailed ControlPlaneChanged NameInUse NoAccess Rejected Unlicensed Unverified`,
  // How a hook call ended, in metrics and logs.
  `Answered CoderSlow Finalized MalformedRequest StaleView`,
  // Kubernetes's own kinds and values.
  `Always ClusterIP ConfigMap Deployment DoesNotExist EnvVar Exists HTTPRoute Ingress LoadBalancer
  Namespace NodePort OnRootMismatch Opaque PathPrefix PersistentVolumeClaim PodTemplateSpec Prefix
  ProgressDeadlineExceeded ReadWriteOnce Recreate Role RoleBinding RuntimeDefault Secret Service
  RollingUpdate ServiceAccount`,
  // Kubernetes's values for Services, volumes, selectors and disruption budgets.
  `AlwaysAllow ClientIP Cluster In IPv4 IPv6 Local Memory None NotIn PodDisruptionBudget PreferDualStack
  ReplicaFailure RequireDualStack SingleStack`,
  // The phases of a cleanup task's entry and of a template's import, and an error of Terraform's.
  `Copied Ended Failed Succeeded Uploading Cycle`,
  // Kubernetes's names of types, and its units.
  `Affinity LocalObjectReference PodSecurityContext Probe ResourceRequirements SecurityContext Ki Mi Gi Ti
  Pi Ei`,
  // Values of spec fields, names of errors, and parts of messages.
  `CoderError Credential Delete Everyone Exact Expected Retain TransportError`,
].flatMap((group) => group.split(/\s+/));
