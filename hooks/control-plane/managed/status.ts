import type { Ledger } from "../../../src/ledger/record.ts";
import { storeLedger } from "../../../src/owner/owning-kind.ts";
import type { Status } from "../schema.ts";

/** A stale view must neither lose a record, nor open a Coder that has no user, nor cut a pause short. */
export function fenced(status: Status, ledger: Ledger): object {
  const { claimed, claimedDatabase, signIn } = status;
  return { ...status, ...storeLedger(status, ledger, { claimed, claimedDatabase, signIn }) };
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
