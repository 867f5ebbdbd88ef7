// Runs the ledger for the object of a hook call.
import { findSecret } from "../kube/protocol.ts";
import type { Progress } from "../ledger/draft.ts";
import type { Mode } from "../ledger/input.ts";
import type { Problem } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import { execute } from "./executor.ts";
import { isRetained } from "./external.ts";
import { importHeldUp, isCopied } from "./handover.ts";
import type { Input, Kind, Ownership } from "./kind.ts";

const NO_CONNECTION: Problem = { reason: "NoAccess", message: "Coder cannot be called now" };

/** `secrets` holds the object's own Secrets. Those are its children, unless they have been orphaned. */
export async function runLedger(
  { external }: Kind,
  input: Input,
  mode: Mode,
  ownership: Ownership = {},
  secrets = input.children,
): Promise<Progress> {
  const { parent, related, stored, context } = input;
  if (!external) return { ledger: stored, outcome: { state: "idle" } };
  const { connectionFor = () => NO_CONNECTION, consumers, defers, isGone, desired } = ownership;
  const job = {
    stored,
    mode,
    ownerUID: parent.metadata.uid,
    annotations: parent.metadata.annotations,
    connectionFor,
    secret: external.secret && ((name: string) => findSecret(secrets, parent, name)),
    consumers,
    retainsAll: external.retainsByDefault && isRetained(external, parent),
    importHeldUp: desired?.importID ? importHeldUp(related, parent, desired.importID) : undefined,
    awaitsCopy: (record: LedgerRecord) =>
      Boolean(external.secret && record.controlPlaneNamespace) && !isCopied(related, parent, record),
    defers,
    isGone,
  };
  try {
    return await execute(external, job, context);
  } finally {
    await ownership.close?.();
  }
}
