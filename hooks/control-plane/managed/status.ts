import type { KubeObject } from "../../../src/kube/objects.ts";
import type { Status } from "../schema.ts";
import { parseStatus } from "../spec.ts";

/** For a control plane that is paused or being deleted. Its dependents may then use its token only to clean up. */
export function statusWithoutAccess(parent: KubeObject): Status {
  return { ...parseStatus(parent), operatorAccessReady: undefined };
}

/** What stands until Coder says otherwise. The Go operator's hash of the licence has no key, so it goes. */
export function knownFacts(observed: Status): Status {
  const {
    conditions: _conditions,
    observedGeneration: _generation,
    licenseLastAppliedHash: hash,
    ...facts
  } = observed;
  return {
    ...facts,
    operatorTokenDatabaseHash: undefined,
    licenseLastAppliedHash: hash?.includes(":") ? hash : undefined,
  } as Status;
}

/** Laid over the facts when dependents have no token. */
export const NO_ACCESS: Status = {
  operatorAccessReady: undefined,
  operatorTokenID: undefined,
  tokenExpiresAt: undefined,
  permittedKinds: undefined,
};
