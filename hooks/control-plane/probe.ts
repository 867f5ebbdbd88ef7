// Asks a Coder who it is, and what a token may do there.
import { type BuildInfo, buildInfo, can } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { type ApiToken, type Entitlements, getEntitlements, getToken } from "./api.ts";
import { licenseFacts } from "./judge.ts";
import type { Status } from "./schema.ts";

export const PROBE_EVERY_MS = 30_000;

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
    const check = permission && {
      action: "create" as const,
      resourceType: permission.resourceType,
      anyOrganization: permission.inOrganization,
    };
    return check ? [[owner.kind, check] as const] : [];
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

/** What a part of the probe could not read stays as it was known. */
export function probedFacts(
  known: Status,
  { build, entitlements, permittedKinds: kinds, token }: Probe,
  now: number,
): Status {
  const expiresAt = token instanceof CoderError ? Number.NaN : Date.parse(token.expires_at);
  return {
    ...known,
    ...licenseFacts(entitlements, known, now),
    deploymentID: build.deployment_id,
    coderVersion: build.version.slice(0, 128),
    permittedKinds: kinds instanceof CoderError ? known.permittedKinds : kinds,
    tokenExpiresAt: Number.isNaN(expiresAt) ? known.tokenExpiresAt : timestamp(expiresAt),
  };
}
