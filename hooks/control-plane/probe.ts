// Asks a Coder who it is and what a token may do there, and turns the answers into status fields and conditions.
import { buildInfo, type BuildInfo, can } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { permanentFailure } from "../../src/controller/permanent-failures.ts";
import { sameJSON } from "../../src/kube/canonical.ts";
import {
  condition,
  type Condition,
  ready,
  reconciling,
  type Result,
  stalled,
  unanswered,
} from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { type ApiToken, type Entitlements, getEntitlements, getToken } from "./api.ts";
import type { Status } from "./schema.ts";

export const PROBE_EVERY_MS = 30_000;
const EXPIRY_WARNING_MS = 7 * 86_400_000;

export interface Probe {
  build: BuildInfo;
  entitlements: Entitlements | CoderError;
  permittedKinds: string[] | CoderError;
  token: ApiToken | CoderError;
}

/** The kinds whose resources the token may create. */
export async function permittedKinds(
  coder: CoderClient,
  dependents: readonly ExternalResource[],
): Promise<string[]> {
  const checks = dependents.flatMap(({ owner, permission }) => {
    if (!permission) return [];
    const { resourceType, inOrganization: anyOrganization } = permission;
    return [[owner.kind, { action: "create", resourceType, anyOrganization }] as const];
  });
  const allowed = await can(coder, Object.fromEntries(checks));
  return checks.map(([kind]) => kind).filter((kind) => allowed[kind]);
}

/** The token is sent only once the server has answered as a Coder. */
export async function probe(
  coder: CoderClient,
  token: string,
  dependents: readonly ExternalResource[],
): Promise<Probe | CoderError> {
  const build = await attempt(buildInfo(coder));
  if (build instanceof CoderError) return build;
  if (build.workspace_proxy)
    return new CoderError({ kind: "unknown", detail: "not-coder", message: "A workspace proxy answered" });
  const [entitlements, kinds, details] = await Promise.all([
    attempt(getEntitlements(coder)),
    attempt(permittedKinds(coder, dependents)),
    attempt(getToken(coder, token)),
  ]);
  return { build, entitlements, permittedKinds: kinds, token: details };
}

/** A field keeps its known value if the request for it failed. */
export function probedFacts(known: Status, answers: Probe, now: number): Status {
  const { build, entitlements, permittedKinds: kinds, token } = answers;
  const expiresAt = token instanceof CoderError ? Number.NaN : Date.parse(token.expires_at);
  return {
    ...withEntitlements(known, entitlements, now),
    deploymentID: build.deployment_id,
    coderVersion: build.version.slice(0, 128),
    permittedKinds: kinds instanceof CoderError ? known.permittedKinds : kinds,
    tokenExpiresAt: Number.isNaN(expiresAt) ? known.tokenExpiresAt : timestamp(expiresAt),
  };
}

export function judgeReach(
  url: string,
  error: CoderError | undefined,
  redirectAdvice = "Give Coder's own URL, without /api/v2, and one that does not redirect.",
): Result {
  if (!error) return ready("CoderReachable", `Coder answers at ${url}.`);
  const { detail, kind, message, status = 0 } = error;
  if (detail === "certificate") {
    const advice = "Renew the certificate, or name its CA in caBundleRef.";
    return stalled("CertificateNotVerified", `The certificate of ${url} was refused: ${message}. ${advice}`);
  }
  if (kind === "rate-limited") return reconciling("RateLimited", message);
  if ((detail === "not-coder" || detail === "no-route") && status < 500) {
    return stalled("NotCoder", `${url} does not answer as Coder does: ${message}. ${redirectAdvice}`);
  }
  return (
    permanentFailure(message) ??
    unanswered("CoderUnavailable", `${url} is not answering: ${message}. If this lasts, check the URL.`)
  );
}

/** Rights for only some kinds are enough here: a dependent of another kind reports that itself. */
export function judgeToken(url: string, kinds: Probe["permittedKinds"]): Result {
  if (kinds instanceof CoderError) {
    if (kinds.kind !== "forbidden") return judgeReach(url, kinds);
    return stalled(
      "TokenRefused",
      `Coder refused the token: ${kinds.message} Put a valid token in its Secret.`,
    );
  }
  return kinds.length > 0
    ? ready("TokenAccepted", `The token has the rights for: ${kinds.join(", ")}.`)
    : stalled(
        "InsufficientRights",
        "The token may manage nothing. Give its user the role organization-template-admin for provisioners, " +
          "organization-admin for MCP servers, or owner for everything.",
      );
}

function tierOf({ has_license, trial, features }: Entitlements): string {
  if (!has_license) return "none";
  if (trial) return "trial";
  const premium = ["custom_roles", "multiple_organizations"].some((name) =>
    ["entitled", "grace_period"].includes(features[name]?.entitlement ?? ""),
  );
  return premium ? "premium" : "enterprise";
}

function entitlementTo(feature: string, { features }: Entitlements): string {
  const { enabled, entitlement } = features[feature] ?? {};
  if (!enabled) return "not_entitled";
  return entitlement === "grace_period" ? entitlement : "entitled";
}

export function knownLicense(before: Status): Status {
  return {
    licenseTier: before.licenseTier ?? "unknown",
    externalProvisionerDaemonsEntitlement: before.externalProvisionerDaemonsEntitlement ?? "unknown",
    workspaceProxyEntitlement: before.workspaceProxyEntitlement ?? "unknown",
    entitlementsLastChecked: before.entitlementsLastChecked,
  };
}

/** `entitlementsLastChecked` changes only with the values, since each change of this status syncs every dependent. */
export function withEntitlements(known: Status, entitlements: Probe["entitlements"], now: number): Status {
  if (entitlements instanceof CoderError) return known;
  const seen = {
    ...known,
    licenseTier: tierOf(entitlements),
    externalProvisionerDaemonsEntitlement: entitlementTo("external_provisioner_daemons", entitlements),
    workspaceProxyEntitlement: entitlementTo("workspace_proxy", entitlements),
  };
  return sameJSON(seen, known) ? known : { ...seen, entitlementsLastChecked: timestamp(now) };
}

export function licenseConditions({ licenseTier }: Status): Condition[] {
  if (licenseTier === undefined || licenseTier === "unknown") return [];
  const result =
    licenseTier === "none"
      ? stalled("NoLicense", "Coder has no licence. Provisioners and proxies need one; add it in Coder.")
      : ready("Licensed", `Coder has a ${licenseTier} licence.`);
  return [condition("Licensed", result)];
}

/** Warns a week before the token expires, or in the last third of its life if that is shorter. */
export function expiryConditions(token: Probe["token"], now: number, advice: string): Condition[] {
  if (token instanceof CoderError) return [];
  const expiresAt = Date.parse(token.expires_at);
  if (!(expiresAt - now < Math.min(EXPIRY_WARNING_MS, (token.lifetime_seconds * 1000) / 3))) return [];
  const message = `The token expires at ${timestamp(expiresAt)}. ${advice}; no key is replaced by that.`;
  return [{ type: "TokenExpiring", status: "True", reason: "TokenExpiresSoon", message }];
}
