// The Go operator's cleanup ConfigMaps, and what each adds to an object's status.
import { type ExternalResource, UUID } from "../../controller/external.ts";
import type { StoredLedger } from "../../controller/stored-ledger.ts";
import { sameJSON } from "../../kube/canonical.ts";
import { AI_PROVIDER, API_VERSION, GATEWAY_KEY, MCP_SERVER } from "../../kube/kinds.ts";
import type { ConfigMap, KubeObject } from "../../kube/objects.ts";
import { MARK_LABEL_PREFIX } from "../../ledger/evidence.ts";
import { nextFence } from "../../ledger/fence.ts";
import type { LedgerRecord } from "../../ledger/states.ts";
import { externalOf, type Input, type Step } from "./plan.ts";

export const RECORD_LABEL = "coder.com/cleanup-record";
const ID_FIELDS = new Map([
  [AI_PROVIDER.kind, "providerID"],
  [MCP_SERVER.kind, "configID"],
]);
const RANDOM_NONCE = /^coder-k8s:[A-Z2-7]{26,}$/;

export interface GoRecord {
  source: ConfigMap;
  kind: ExternalResource;
  /** As much of the object as the record tells. */
  owner: KubeObject;
  /** Undefined for gateway keys, whose IDs are only in their object's status. */
  idField: string | undefined;
  coderID: string | undefined;
  deploymentID: string;
  organizationID: string | undefined;
  /** Undefined for the older form, which anyone can work out from the UID. */
  nonce: string | undefined;
  createAttemptTime: string;
}

/** A string says why the record cannot be used. It never quotes a value. */
export function readGoRecord(input: Input, source: ConfigMap): GoRecord | string {
  const data = source.data ?? {};
  const { uid = "", namespace = "", name = "", nonce = "" } = data;
  const { deploymentID = "", coderID, organizationID } = data;
  const kind = externalOf(input, source.metadata.labels?.[RECORD_LABEL]);
  const idField = kind && ID_FIELDS.get(kind.owner.kind);
  if (!kind || !(idField || kind.owner.kind === GATEWAY_KEY.kind))
    return "it is for a kind that is not taken over";
  const checks = {
    kind: data.kind === kind.owner.kind,
    uid: source.metadata.name === `ck8s-cleanup-${uid}`,
    namespace,
    name,
    deploymentID: UUID.test(deploymentID),
    coderID: !coderID || UUID.test(coderID),
    organizationID: kind.owner.kind !== MCP_SERVER.kind || UUID.test(organizationID ?? ""),
    nonce: !idField || coderID || RANDOM_NONCE.test(nonce) || nonce === MARK_LABEL_PREFIX + uid,
  };
  const bad = Object.entries(checks).filter(([, valid]) => !valid);
  if (bad.length > 0) return `it has no valid ${bad.map(([key]) => key).join(", ")}`;
  const spec = { type: data.type || undefined, slug: data.slug };
  return {
    source,
    kind,
    owner: { apiVersion: API_VERSION, kind: kind.owner.kind, metadata: { uid, namespace, name }, spec },
    idField,
    coderID: (idField && coderID) || undefined,
    deploymentID,
    organizationID: organizationID || undefined,
    nonce: RANDOM_NONCE.test(nonce) ? nonce : undefined,
    createAttemptTime: data.createAttemptTime || (source.metadata.creationTimestamp ?? "unknown"),
  };
}

/** The record as the Go operator's status fields. Once Coder has shown an ID, the nonce proves nothing more. */
function asStatus({ idField, coderID, deploymentID, organizationID, nonce, createAttemptTime }: GoRecord) {
  const outcome =
    idField && coderID ? { [idField]: coderID } : nonce && { createNonce: nonce, createAttemptTime };
  return { deploymentID, ...(organizationID && { organizationID }), ...outcome };
}

/** The ledger's record of an object that is gone. */
export function orphanedRecords(record: GoRecord): LedgerRecord[] {
  const status = { createAttemptTime: record.createAttemptTime, ...asStatus(record) };
  const { records } = record.kind.readLedger({ ...record.owner, status });
  // The older nonce counts only while its object's status says that a create is under way.
  return records.map((each) => (record.nonce ? each : { ...each, legacyLabel: undefined }));
}

/** For an object that a hook has synced already, and whose status therefore has a ledger. */
function ledgerChanges(object: KubeObject, record: GoRecord): object {
  const { records, attempts } = record.kind.readLedger(object);
  const [inherited] = record.kind.readLedger({ ...object, status: asStatus(record) }).records;
  if (!inherited || records.some(({ id }) => id)) return {};
  const others = records.filter(({ legacyLabel }) => !legacyLabel);
  if (!inherited.id && records.some(({ legacyLabel }) => legacyLabel === inherited.legacyLabel)) return {};
  return { attempts: attempts + 1, records: [...others, { ...inherited, attempt: attempts + 1 }] };
}

/** The status fields that carry the record over: none if they are there already, and undefined if the two disagree. */
export function statusChanges(object: KubeObject, record: GoRecord): object | undefined {
  const status = (object.status ?? {}) as StoredLedger & Record<string, unknown>;
  const { records } = record.kind.readLedger(object);
  const known = records.filter(({ id }) => id);
  const otherID = record.coderID && known.length > 0 && !known.some(({ id }) => id === record.coderID);
  const otherCoder = records.some(({ deploymentID }) => deploymentID && deploymentID !== record.deploymentID);
  const secondCreate = !record.coderID && known.length > 0 && status.createAttemptTime;
  if (otherID || otherCoder || secondCreate) return undefined;
  if (status.attempts !== undefined) return ledgerChanges(object, record);
  const fields = known.length > 0 ? { deploymentID: record.deploymentID } : asStatus(record);
  return Object.fromEntries(Object.entries(fields).filter(([key, value]) => !sameJSON(status[key], value)));
}

/** Raising the fence makes the API server refuse a hook's status from before this write. */
export function patchStatus(object: KubeObject, summary: string, changes: object): Step {
  const fence = nextFence((object.status as StoredLedger | undefined)?.fence, { migrated: changes });
  return { verb: "patch-status", object, summary, patch: { status: { ...changes, fence } } };
}
