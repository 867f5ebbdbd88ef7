# A patch for Argo CD's ConfigMap. Applied whole, it could drop your other settings.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.coder.com_CoderControlPlane: &health |
    local status = obj.status or {}
    local deleting = obj.metadata.deletionTimestamp ~= nil
    local health = { Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded" }
    if deleting then
      health.Ready = nil
    end

    if status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.status == "True" and health[condition.type] then
          return { status = health[condition.type], message = condition.reason .. ": " .. (condition.message or "") }
        end
      end
    end
    return { status = "Progressing", message = deleting and "Being deleted" or "Waiting for coder-sync" }
  resource.customizations.health.coder.com_CoderProvisioner: *health
  resource.customizations.health.coder.com_CoderTemplate: *health
  resource.customizations.health.coder.com_CoderAIProvider: *health
  resource.customizations.health.coder.com_CoderAIGatewayKey: *health
  resource.customizations.health.coder.com_CoderChatModel: *health
  resource.customizations.health.coder.com_CoderMCPServer: *health
  resource.customizations.health.coder.com_CoderWorkspaceProxy: *health
  resource.customizations.health.coder.com_CoderCleanup: *health
  resource.customizations.health.coder.com_CoderCleanupTask: *health
