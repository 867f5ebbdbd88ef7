// Reads what the cluster has on record. It uses nothing of the product, whose own reader could hide a lost record.

/** A provisioner keeps its applied key in fields of the status itself, and the others in `pendingKeys`. */
function keysIn(status) {
  const pending = (status.pendingKeys ?? []).map((key) => ({ ...key, id: key.keyID, name: key.keyName }));
  if (!status.provisionerKeyID) return pending;
  const applied = {
    ...status.appliedKey,
    state: "applied",
    id: status.provisionerKeyID,
    name: status.provisionerKeyName,
    organizationID: status.organizationID,
    organizationName: status.organizationName,
    controlPlaneRefName: status.controlPlaneRefName,
    controlPlaneUID: status.controlPlaneUID,
    coderURL: status.controlPlaneURL,
    secretRef: status.secretRef,
  };
  return [applied, ...pending].sort((a, b) => a.attempt - b.attempt);
}

const plainRecords = (status) => status.records ?? [];

const READERS = new Map([
  ["CoderProvisioner", keysIn],
  ["CoderTemplate", plainRecords],
  ["CoderWorkspaceProxy", plainRecords],
  ["CoderAIProvider", plainRecords],
  ["CoderAIGatewayKey", plainRecords],
  ["CoderChatModel", plainRecords],
  ["CoderMCPServer", plainRecords],
  ["CoderControlPlane", plainRecords],
  ["CoderCleanup", (status) => (status.leftovers ?? []).flatMap(plainRecords)],
  [
    "CoderCleanupTask",
    ({ entries = [] }) => entries.filter(({ phase }) => phase !== "Ended").map(({ record }) => record),
  ],
]);
const known = new WeakMap();

export const keyOf = ({ ownerUID, attempt }) => `${ownerUID}/${attempt}`;

export const describe = ({ kind, metadata: { namespace, name } }) =>
  `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

export const holdsRecords = ({ kind }) => READERS.has(kind);

/** Of an owner or a task. A CoderCleanup only shows some of those that its tasks hold. */
export function recordsOf(object) {
  if (!object?.status || !holdsRecords(object)) return [];
  let records = known.get(object.status);
  if (!records) {
    records = READERS.get(object.kind)(object.status);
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

/** The record that stays behind when an unconfirmed one is retained, is found gone, or moves to another database. */
export const watchesItsName = ({ state, intendedAt, ownerUID, name, deploymentID }, entry) =>
  state === "abandoned" &&
  !intendedAt &&
  ownerUID === entry.owner.metadata.uid &&
  name === entry.name &&
  deploymentID === entry.coder.deploymentID;

export const cleanupOf = (sim) => sim.store.get("CoderCleanup", undefined, "cluster");

/** Every record that is kept outside its owner. */
export const copiesIn = (sim) => sim.store.list("CoderCleanupTask").flatMap(recordsOf);

/** Its control plane is in another namespace. */
export const isTenant = ({ metadata, spec }) =>
  (spec?.controlPlaneRef?.namespace ?? metadata.namespace) !== metadata.namespace;

/** The object as it is now, unless it is gone or another has its name. */
export function live(sim, { kind, metadata: { namespace, name, uid } }) {
  const object = sim.store.get(kind, namespace, name);
  return object?.metadata.uid === uid ? object : undefined;
}

export const isDeleting = (object) => object.metadata.deletionTimestamp !== undefined;

export const isDeletePending = (object) =>
  object.status?.conditions?.some(({ type, status }) => type === "DeletePending" && status === "True");

/** The one of Ready, Reconciling and Stalled that is true. */
export const verdictOf = (object) => object.status?.conditions?.find(({ status }) => status === "True");
