// Turns a probe into status fields and conditions that say what to fix.
import { CoderError } from "../../src/coder/errors.ts";
import { permanentFailure } from "../../src/controller/permanent-failures.ts";
import {
  type Condition,
  condition,
  ready,
  reconciling,
  type Result,
  stalled,
  unanswered,
} from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import type { ApiToken, Entitlements } from "./api.ts";
import type { Probe } from "./probe.ts";
import type { Status } from "./schema.ts";

const EXPIRY_WARNING_MS = 7 * 86_400_000;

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

/** Rights for only some kinds will do: each dependent reports its own. */
export function judgeToken(url: string, permittedKinds: Probe["permittedKinds"]): Result {
  if (permittedKinds instanceof CoderError) {
    return permittedKinds.kind === "forbidden"
      ? stalled(
          "TokenRefused",
          `Coder refused the token: ${permittedKinds.message} Put a valid token in its Secret.`,
        )
      : judgeReach(url, permittedKinds);
  }
  return permittedKinds.length > 0
    ? ready("TokenAccepted", `The token has the rights for: ${permittedKinds.join(", ")}.`)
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

/** Coder's gates test `enabled`, whatever the entitlement says. */
function entitlementTo(feature: string, { features }: Entitlements): string {
  const { enabled, entitlement } = features[feature] ?? {};
  if (!enabled) return "not_entitled";
  return entitlement === "grace_period" ? entitlement : "entitled";
}

/** The time moves only with the values: every change of this status wakes every dependent. */
export function licenseFacts(
  entitlements: Probe["entitlements"] | undefined,
  before: Status,
  now: number,
): Status {
  const known = {
    licenseTier: before.licenseTier ?? "unknown",
    externalProvisionerDaemonsEntitlement: before.externalProvisionerDaemonsEntitlement ?? "unknown",
    workspaceProxyEntitlement: before.workspaceProxyEntitlement ?? "unknown",
  };
  const { entitlementsLastChecked } = before;
  if (!entitlements || entitlements instanceof CoderError) return { ...known, entitlementsLastChecked };
  const seen = {
    licenseTier: tierOf(entitlements),
    externalProvisionerDaemonsEntitlement: entitlementTo("external_provisioner_daemons", entitlements),
    workspaceProxyEntitlement: entitlementTo("workspace_proxy", entitlements),
  };
  const same = Object.values(seen).join() === Object.values(known).join();
  return { ...seen, entitlementsLastChecked: same ? entitlementsLastChecked : timestamp(now) };
}

export function licenseConditions({ licenseTier }: Status): Condition[] {
  if (licenseTier === undefined || licenseTier === "unknown") return [];
  const result =
    licenseTier === "none"
      ? stalled("NoLicense", "Coder has no licence. Provisioners and proxies need one; add it in Coder.")
      : ready("Licensed", `Coder has a ${licenseTier} licence.`);
  return [condition("Licensed", result)];
}

/** A week ahead, or in the last third of a shorter life. */
export function expiryConditions(token: ApiToken, now: number, advice: string): Condition[] {
  const expiresAt = Date.parse(token.expires_at);
  if (!(expiresAt - now < Math.min(EXPIRY_WARNING_MS, (token.lifetime_seconds * 1000) / 3))) return [];
  const message = `The token expires at ${timestamp(expiresAt)}. ${advice}; no key is replaced by that.`;
  return [{ type: "TokenExpiring", status: "True", reason: "TokenExpiresSoon", message }];
}
