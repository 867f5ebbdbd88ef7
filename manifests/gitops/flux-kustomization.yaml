# A patch for the Flux Kustomization that applies your coder.com objects.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: coder
spec:
  wait: true
  healthCheckExprs:
    - apiVersion: coder.com/v1alpha1
      kind: CoderControlPlane
      inProgress: &inProgress >-
        !has(status.conditions) || status.observedGeneration != metadata.generation
      failed: &failed >-
        status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
      current: &current >-
        !has(metadata.deletionTimestamp) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: coder.com/v1alpha1
      kind: CoderProvisioner
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderTemplate
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderAIProvider
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderAIGatewayKey
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderChatModel
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderMCPServer
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderWorkspaceProxy
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderCleanup
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: coder.com/v1alpha1
      kind: CoderCleanupTask
      inProgress: *inProgress
      failed: *failed
      current: *current
