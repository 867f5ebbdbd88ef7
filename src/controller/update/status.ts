// Reads and writes status, the Go operator's included.
import type { Result } from "../../kube/conditions.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { MalformedRequest } from "../../kube/parse.ts";
import { findSecret } from "../../kube/protocol.ts";
import { MARK_LABEL_PREFIX } from "../../ledger/evidence.ts";
import type { Ledger } from "../../ledger/record.ts";
import type { Identified, LedgerRecord } from "../../ledger/states.ts";
import { controlPlaneNameOf } from "../control-plane-ref.ts";
import { UUID } from "../external.ts";
import type { Input } from "../kind.ts";
import { loadLedger } from "../stored-ledger.ts";
import { sourcesOf } from "./credentials.ts";
import type { CredentialUse, GoStatus, StatusReader, Updatable, Values } from "./declaration.ts";
import type { KeyedHashes } from "./last-applied.ts";
import type { UpdatableStatus, WriteState } from "./status-fields.ts";

/** `attempts` stays when the records go, so a status without it was written by the Go operator, or is new. */
function isInherited(status: UpdatableStatus): boolean {
  return status.attempts === undefined;
}

export function readUpdatableLedger(reader: StatusReader, object: KubeObject): Ledger {
  const status = reader.parseStatus(object);
  if (!isInherited(status) || !reader.goStatus) return loadLedger(status);
  const { id, name, immutableFields, organizationName, organizationID } = reader.goStatus(object);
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
    traits: immutableFields,
  };
  return { attempts: 1, records: [record] };
}

/** The record of the resource that this object stands for in Coder, once its ID is known. */
export function liveRecord({ records }: Ledger, parent: KubeObject): Identified | undefined {
  return records.find(
    (each): each is Identified =>
      (each.state === "applied" || each.state === "unpublished") && each.ownerUID === parent.metadata.uid,
  );
}

export function storedWriteState({ appliedGeneration, enabled, held, refusal }: UpdatableStatus): WriteState {
  return { appliedGeneration, enabled, held, refusal };
}

function unchangedSince(
  tokens: GoStatus["tokens"],
  uses: readonly CredentialUse[],
  { parent, related }: Input,
): boolean {
  if (!tokens || Object.keys(tokens).length !== uses.length) return false;
  return uses.every(({ slot, name, key }) => {
    const { uid, resourceVersion } = findSecret(related, parent, name)?.metadata ?? {};
    const token = tokens[slot];
    return (
      token?.secretKey === key && token.secretUID === uid && token.secretResourceVersion === resourceVersion
    );
  });
}

/** What the Go operator had applied counts as ours, so a take-over sends nothing and keeps its stalls. */
export function readWriteState(
  reader: StatusReader,
  input: Input,
  uses: readonly CredentialUse[],
  values: Values | undefined,
  hashes: KeyedHashes,
): WriteState {
  const { parent } = input;
  const status = reader.parseStatus(parent);
  const writes = storedWriteState(status);
  if (!isInherited(status) || !reader.goStatus) return writes;
  const { id, keyIDs, tokens } = reader.goStatus(parent);
  const generation = status.appliedGeneration;
  if (!id || generation === undefined || generation !== parent.metadata.generation) return writes;
  const credential = values && unchangedSince(tokens, uses, input) ? hashes.of(values) : undefined;
  const enabled = (parent.spec as { enabled?: boolean }).enabled !== false;
  const sources = uses.length > 0 ? sourcesOf(uses) : undefined;
  return { ...writes, held: { id, generation, enabled, keyIDs, credential, sources } };
}

/** What we last applied describes one resource, so it goes when the record of that resource does. */
export function updatableStatus<S, R>(
  kind: Updatable<S, R>,
  parent: KubeObject,
  ledger: Ledger,
  writes: WriteState,
  remote?: R,
  result?: Result,
): object {
  const { held, refusal } = writes;
  const recorded = ledger.records.some(({ id }) => id !== undefined && id === held?.id);
  const live = liveRecord(ledger, parent);
  return {
    ...(live && kind.ownStatus(parent, live, remote, result)),
    ...(recorded || (live && !held) ? writes : { refusal }),
  };
}
