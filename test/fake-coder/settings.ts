export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;

/** A server's configuration, and the behaviours that differ between Coder's releases. */
export const defaultSettings = {
  /** Requests a minute, for each caller and path. */
  rateLimit: 512,
  loginRateLimit: 60,
  uploadRateLimit: 12,
  /** How long a provisioner takes to import a template's version. */
  importMs: 2000,
  sendsRetryAfter: true,
  maxOwnerTokenLifetimeMs: 168 * HOUR_MS,
  maxTokenLifetimeMs: 876_600 * HOUR_MS,
  version: "v2.37.2+fake",
  passwordLogin: true,
  oauthDiscoveryWorks: true,

  twoDocument404: false,
  findsDeletedOrganizations: true,
  findsDeletedProxies: true,
  proxyLookupMindsCase: true,
  emptyListsAreNull: true,
  useExtendsAPITokens: false,
  servesMCP: true,
  /** A refused MCP write is 403 rather than 404. */
  mcpWritesForbidden: false,
  mcpUpdateChecksAuth: false,
  bedrockNeedsModels: true,
  noSettingsIsEmptyObject: false,
  /** Answers carry fields that later releases added. */
  newerFields: false,
};

export type Settings = typeof defaultSettings;
