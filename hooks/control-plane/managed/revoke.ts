// Revokes the tokens that we made: when access is disabled, a person's token takes their place, or the control plane goes.
import type { Ownership } from "../../../src/controller/kind.ts";
import { isForgotten } from "../../../src/ledger/annotations.ts";
import type { LedgerRecord } from "../../../src/ledger/states.ts";
import { tokenID } from "../api.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import type { SignIn } from "./schema.ts";
import { Session } from "./session.ts";
import { workingToken } from "./token-chain.ts";
import { heldTokens } from "./token-secrets.ts";
import { testToken } from "./tokens.ts";

export interface Revocation {
  ownership: Ownership;
  signIn(): SignIn | undefined;
  /** The record of the token in the Secret, which revokes the others and then itself. */
  isInHand(record: LedgerRecord): boolean;
}

/** Neither another database's token nor a look-alike can be revoked from here, so nothing waits for them. */
export function isRevocable(record: LedgerRecord, deploymentID: string | undefined): boolean {
  return record.deploymentID === deploymentID && record.problem?.reason !== "Unverified";
}

/** If the reply to a token's revoking itself is lost, we try the token. A 401 "signed out" from the same Coder confirms it. */
async function deadTokenIDs(managed: ManagedCoder): Promise<string[]> {
  const values = heldTokens(managed.input, "made", managed.deploymentID);
  const answers = await Promise.all(values.map((value) => testToken(connect(managed), value)));
  return values.filter((_value, index) => answers[index] === "dead").map(tokenID);
}

/** `fallback` is a person's token, for when none of ours works. Rejects if Coder cannot say whether one does. */
export async function planRevocation(managed: ManagedCoder, fallback?: string): Promise<Revocation> {
  const {
    input: { stored, parent },
    deploymentID,
  } = managed;
  if (stored.records.length === 0) return { ownership: {}, signIn: () => undefined, isInHand: () => false };
  const working = await workingToken(managed, "made");
  const dead = await deadTokenIDs(managed);
  const session = new Session(managed, working?.value ?? fallback);
  const isGone = ({ id = "", ...record }: LedgerRecord) =>
    dead.includes(id) && record.deploymentID === deploymentID;
  const isInHand = ({ id }: LedgerRecord) => working !== undefined && id === working.details.id;
  const othersRemain = stored.records.some(
    (each) =>
      !isInHand(each) &&
      !isGone(each) &&
      !isForgotten(each, parent.metadata.annotations) &&
      isRevocable(each, deploymentID),
  );
  // Looking at a look-alike again is not worth a sign-in at every sync.
  const needsSignIn = ({ problem }: LedgerRecord) =>
    !working && !fallback && problem?.reason === "Unverified";
  const defers = (record: LedgerRecord) => (othersRemain && isInHand(record)) || needsSignIn(record);
  return {
    ownership: { ...session.ownership, release: { urgent: true }, isGone, defers },
    signIn: () => session.signIn,
    isInHand,
  };
}
