// Reads what the cluster has on record.
import { externals } from "../../src/main.ts";

const READERS = new Map(externals.map((kind) => [kind.owner.kind, kind]));
const known = new WeakMap();

export const keyOf = ({ ownerUID, attempt }) => `${ownerUID}/${attempt}`;

export const describe = ({ kind, metadata: { namespace, name } }) =>
  `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

export const holdsRecords = ({ kind }) =>
  kind === "CoderCleanup" || kind === "CoderControlPlane" || READERS.has(kind);

/** Of an owner, or of CoderCleanup. */
export function recordsOf(object) {
  if (!object?.status || !holdsRecords(object)) return [];
  let records = known.get(object.status);
  if (!records) {
    records =
      object.kind === "CoderCleanup"
        ? (object.status.leftovers ?? []).flatMap((leftover) => leftover.records)
        : ((READERS.get(object.kind)?.readLedger(object) ?? object.status).records ?? []);
    known.set(object.status, records);
  }
  return records;
}

/** What a status says of writes that got no answer. */
export function notesOf(object) {
  const updates = object.status?.held?.updates ?? [];
  return [
    ...recordsOf(object).flatMap((record) =>
      record.unanswered ? `${keyOf(record)}@${record.unanswered}` : [],
    ),
    ...updates.flatMap(({ request, settlesAt }) => (settlesAt ? `${request}@${settlesAt}` : [])),
  ];
}

export const cleanupOf = (sim) => sim.store.get("CoderCleanup", undefined, "cluster");

/** A run has no CoderCleanup, one without room, or one that never fills. */
export const hasNoRoom = (sim) => !cleanupOf(sim) || cleanupOf(sim).spec?.maxRecordsPerNamespace === 0;

/** The object as it is now, unless it is gone or another has its name. */
export function live(sim, { kind, metadata: { namespace, name, uid } }) {
  const object = sim.store.get(kind, namespace, name);
  return object?.metadata.uid === uid ? object : undefined;
}

export const isDeleting = (object) => object.metadata.deletionTimestamp !== undefined;

/** The one of Ready, Reconciling and Stalled that is true. */
export const verdictOf = (object) => object.status?.conditions?.find(({ status }) => status === "True");
