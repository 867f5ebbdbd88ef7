// Ends the chain: when access is disabled, a person's token takes its place, or the control plane goes.
import { isDeleting } from "../../../src/kube/objects.ts";
import { holdStill, windDown } from "../../../src/ledger/lifecycle.ts";
import { describeRecord, type Ledger, type LedgerRecord } from "../../../src/ledger/record.ts";
import type { Visit } from "./endpoint.ts";
import type { SignIn } from "./schema.ts";
import { Session, testToken, tokenID } from "./session.ts";
import { adapter, readLedger, sceneOf } from "./token-adapter.ts";
import { dropExpired, workingToken } from "./token-chain.ts";
import { heldTokens } from "./token-secrets.ts";

export interface Revocation {
  ledger: Ledger;
  signIn?: SignIn | undefined;
  /** The Secret's token is still needed, to revoke the rest and then itself. */
  holdsToken: boolean;
  recheckMs?: number | undefined;
}

/** Neither another database's token nor a look-alike can be revoked from here, so nothing waits for them. */
export function isRevocable(record: LedgerRecord, deploymentID: string | undefined): boolean {
  return record.deploymentID === deploymentID && record.problem?.reason !== "Unverified";
}

/** The last token revokes itself, and that answer can be lost. Its own database then saying "signed out" is the proof. */
async function withoutDead(visit: Visit, ledger: Ledger): Promise<Ledger> {
  let { records } = ledger;
  for (const value of heldTokens(visit.request, "made", visit.deploymentID)) {
    const record = records.find(
      ({ id, deploymentID }) => id === tokenID(value) && deploymentID === visit.deploymentID,
    );
    if (!record || (await testToken(visit, value)) !== "dead") continue;
    records = records.filter((each) => each !== record);
    visit.context.record({
      type: "deleted",
      message: `no longer valid: ${describeRecord(adapter.noun, record)}`,
    });
  }
  return { ...ledger, records };
}

/** `fallback` is a person's token, for when none of ours works. Rejects if Coder cannot say whether one does. */
export async function revokeTokens(visit: Visit, fallback?: string): Promise<Revocation> {
  const { request, context, deploymentID } = visit;
  const observed = readLedger(request.parent);
  if (observed.records.length === 0) return { ledger: observed, holdsToken: false };
  const working = await workingToken(visit, "made");
  const session = new Session(visit, working?.value ?? fallback);
  const scene = sceneOf(session);
  const ledger = holdStill(await withoutDead(visit, observed), scene);

  // A spec can change back, so a stale view must find the retirement stored before it deletes.
  const isLive = ({ id, state }: LedgerRecord) => id !== undefined && state !== "retired";
  if (!isDeleting(request.parent) && ledger.records.some(isLive)) {
    const records = ledger.records.map((each) =>
      isLive(each) ? { ...each, state: "retired" as const } : each,
    );
    return { ledger: { ...ledger, records }, holdsToken: working !== undefined, recheckMs: 1000 };
  }

  const isInHand = ({ id }: LedgerRecord) => working !== undefined && id === working.details.id;
  const others = ledger.records.some((each) => !isInHand(each) && isRevocable(each, deploymentID));
  // Looking at a look-alike again is not worth a sign-in at every sync.
  const needsSignIn = ({ problem }: LedgerRecord) =>
    !working && !fallback && problem?.reason === "Unverified";
  const waiting = ledger.records.filter((each) => (others && isInHand(each)) || needsSignIn(each));
  const due = { ...ledger, records: ledger.records.filter((each) => !waiting.includes(each)) };
  const progress = await windDown(due, scene, { skipsDrain: () => true }).finally(() => session.close());
  const records = [...progress.records, ...waiting].sort((a, b) => a.attempt - b.attempt);
  return {
    ledger: dropExpired({ ...progress.ledger, records }, context),
    signIn: session.signIn,
    holdsToken: records.some(isInHand),
    recheckMs: progress.recheckMs,
  };
}
