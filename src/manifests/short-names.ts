/** What `kubectl get` accepts in place of a kind's full name. Each starts with `c`, to stay clear of other projects' names. */
export const SHORT_NAMES: Record<string, string[]> = {
  CoderControlPlane: ["ccp"],
  CoderProvisioner: ["cprov"],
  CoderWorkspaceProxy: ["cproxy"],
  CoderAIProvider: ["caip"],
  CoderMCPServer: ["cmcp"],
  CoderTemplate: ["ctpl"],
  CoderAIGatewayKey: ["cgwkey"],
  CoderChatModel: ["cmodel"],
  CoderCleanup: ["ccleanup"],
  CoderCleanupTask: ["ctask"],
};
