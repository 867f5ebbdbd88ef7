// Reads and writes status, the Go operator's included.
import { conclude, type Report, type Verdict } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import { MalformedRequest } from "../kube/parse.ts";
import { MARK_LABEL_PREFIX } from "../ledger/evidence.ts";
import type { Ledger, LedgerRecord } from "../ledger/record.ts";
import { controlPlaneNameOf, loadLedger, storeLedger } from "../owner/owning-kind.ts";
import { sourcesOf, type Vault } from "./credentials.ts";
import type { Seal } from "./held.ts";
import type { ConfiguredKind, CredentialUse, Inheritance, StatusReader, Values } from "./kind.ts";
import type { ConfiguredStatus, Memory } from "./status-fields.ts";

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The counter outlives the records, so a status without it has never had one of ours. */
function isInherited(status: ConfiguredStatus): boolean {
  return status.attempts === undefined;
}

export function readLedgerBy(reader: StatusReader, object: KubeObject): Ledger {
  const status = reader.parseStatus(object);
  if (!isInherited(status)) return loadLedger(status);
  const { id, name, traits, organizationName, organizationID } = reader.inheritance(object);
  if (!id && !status.createAttemptTime) return loadLedger(status);
  // Coder would take anything else for a name.
  if (id && !UUID.test(id)) {
    throw new MalformedRequest(
      `${object.kind} ${object.metadata.name}: the Coder ID in status is not a UUID`,
    );
  }
  const { uid } = object.metadata;
  // An abandoned intent still claims what shows its label, but sends no create.
  const fate = id
    ? ({ state: "applied", id } as const)
    : ({ state: "abandoned", legacyLabel: status.createNonce || MARK_LABEL_PREFIX + uid } as const);
  const record: LedgerRecord = {
    ...fate,
    ownerUID: uid,
    attempt: 1,
    controlPlaneRefName: controlPlaneNameOf(object),
    coderURL: "",
    deploymentID: status.deploymentID || undefined,
    organizationName,
    organizationID,
    name,
    traits,
  };
  return { attempts: 1, records: [record] };
}

/** The record of the thing that this object stands for in Coder, once its ID is known. */
export function liveRecord({ records }: Ledger, parent: KubeObject): LedgerRecord | undefined {
  return records.find(
    ({ state, ownerUID }) =>
      (state === "applied" || state === "unpublished") && ownerUID === parent.metadata.uid,
  );
}

export function storedMemory({ appliedGeneration, enabled, held, refusal }: ConfiguredStatus): Memory {
  return { appliedGeneration, enabled, held, refusal };
}

export interface Secrets {
  uses: readonly CredentialUse[];
  values: Values | undefined;
  vault: Vault;
}

function unchangedSince(tokens: Inheritance["tokens"], { uses, vault }: Secrets): boolean {
  if (!tokens || Object.keys(tokens).length !== uses.length) return false;
  return uses.every(({ slot, name, key }) => {
    const { uid, resourceVersion } = vault.secret(name)?.metadata ?? {};
    const token = tokens[slot];
    return (
      token?.secretKey === key && token.secretUID === uid && token.secretResourceVersion === resourceVersion
    );
  });
}

/** What the Go operator had applied counts as ours, so a take-over sends nothing and keeps its stalls. */
export function readMemory(reader: StatusReader, parent: KubeObject, secrets: Secrets, seal: Seal): Memory {
  const status = reader.parseStatus(parent);
  const memory = storedMemory(status);
  if (!isInherited(status)) return memory;
  const { id, keyIDs, tokens } = reader.inheritance(parent);
  const generation = status.appliedGeneration;
  if (!id || generation === undefined || generation !== parent.metadata.generation) return memory;
  const { uses, values } = secrets;
  const credential = values && unchangedSince(tokens, secrets) ? seal.of(values) : undefined;
  const enabled = (parent.spec as { enabled?: boolean }).enabled !== false;
  const sources = uses.length > 0 ? sourcesOf(uses) : undefined;
  return { ...memory, held: { id, generation, enabled, keyIDs, credential, sources } };
}

export interface Findings<Remote> {
  ledger: Ledger;
  memory: Memory;
  verdict: Verdict;
  reports: Report[];
  remote?: Remote | undefined;
}

export function statusOf<S, R>(
  kind: ConfiguredKind<S, R>,
  parent: KubeObject,
  findings: Findings<R>,
  now: number,
) {
  const { ledger, verdict, reports, remote } = findings;
  const { held, refusal } = findings.memory;
  const recorded = ledger.records.some(({ id }) => id !== undefined && id === held?.id);
  const live = liveRecord(ledger, parent);
  const memory = recorded || (live && !held) ? findings.memory : { refusal };
  return {
    ...conclude(parent, verdict, reports, now),
    ...(live && kind.ownStatus(parent, live, remote)),
    ...memory,
    ...storeLedger(kind.parseStatus(parent), ledger, memory),
  };
}
