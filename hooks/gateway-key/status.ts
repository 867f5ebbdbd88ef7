// Reads and writes status, the Go operator's included.
import { controlPlaneNameOf } from "../../src/controller/control-plane-ref.ts";
import type { Input } from "../../src/controller/kind.ts";
import { loadLedger } from "../../src/controller/stored-ledger.ts";
import { type KubeObject, timestamp } from "../../src/kube/objects.ts";
import { MalformedRequest } from "../../src/kube/parse.ts";
import { MARK_LENGTH } from "../../src/ledger/marks.ts";
import type { Ledger, StoredRecord } from "../../src/ledger/record.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import { GATEWAY } from "./gateway.ts";
import {
  defaulted,
  parseSpec,
  parseStatus,
  rotationOf,
  secretRefOf,
  type Spec,
  type Status,
} from "./schema.ts";

const MAX_NAME_LENGTH = 64;
/** The Go operator names a key after its object's UID. */
const GO_NAME = /^ck8s-(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})-\d+$/;

/** What a key's name begins with, so that an admin can tell where it is used. A hyphen and the mark follow. */
export function keyName({ metadata: { namespace, name } }: KubeObject): string {
  const words = `${namespace}-${name}`.replaceAll(/[.-]+/g, "-");
  return words.slice(0, MAX_NAME_LENGTH - MARK_LENGTH - 1).replace(/-$/, "");
}

/** Only the IDs in the Go operator's status become ours. Anyone could give a key a name of its pattern. */
function goRecords(object: KubeObject, status: Status): StoredRecord[] {
  const { currentKey: current, retiringKeys = [], pendingKey, deploymentID, lastHandledTrigger } = status;
  const rotation = lastHandledTrigger || undefined;
  const { id, name = "", issuedAt: intendedAt } = current ?? {};
  const keys: Pick<StoredRecord, "state" | "id" | "name" | "intendedAt" | "rotation">[] = [
    ...retiringKeys.map(({ id, name }) => ({ state: "replaced" as const, id, name })),
    ...(current ? [{ state: "applied" as const, id, name, intendedAt, rotation }] : []),
    ...(pendingKey ? [{ state: "abandoned" as const, name: pendingKey.name }] : []),
  ];
  return keys.map((key, index) => {
    // A status that was restored into a new object names another UID, and a person must then adopt its records.
    const ownerUID = GO_NAME.exec(key.name)?.slice(1).join("-");
    if (!ownerUID)
      throw new MalformedRequest(
        `${object.kind} ${object.metadata.name}: status names a key of no known form`,
      );
    return {
      ...key,
      ownerUID,
      attempt: index + 1,
      controlPlaneRefName: controlPlaneNameOf(object),
      coderURL: "",
      deploymentID,
      requestedName: keyName(object),
      secretRef: secretRefOf(defaulted(object).spec as Spec),
    };
  });
}

export function readLedger(object: KubeObject): Ledger {
  const status = parseStatus(object);
  // `attempts` stays when the records go, so a status without it was written by the Go operator, or is new.
  if (status.attempts !== undefined) return loadLedger(status);
  const records = goRecords(object, status);
  return loadLedger({ attempts: records.length, records });
}

/** When a replaced key's grace period began. For one that status does not list yet, that is the next whole second. */
export function replacedAt({ parent, context }: Input, record: LedgerRecord): string {
  const listed = parseStatus(parent).retiringKeys?.find(({ id }) => id === record.id);
  return listed?.replacedAt ?? timestamp(context.now + 999);
}

export function keyStatus(input: Input, { records }: Ledger): Status {
  const { spec } = parseSpec(input.parent);
  const gateway = spec?.gateway;
  const before = parseStatus(input.parent);
  const applied = records.find(({ state }) => state === "applied");
  const dueAt =
    Date.parse(applied?.intendedAt ?? "") + 1000 * ((spec && rotationOf(spec).intervalSeconds) || NaN);
  const retiringKeys = records
    .filter(({ state }) => state === "replaced")
    .map((record) => ({ id: record.id, name: record.name, replacedAt: replacedAt(input, record) }));
  return {
    currentKey: applied && { id: applied.id, name: applied.name, issuedAt: applied.intendedAt },
    retiringKeys: retiringKeys.length > 0 ? retiringKeys : undefined,
    lastHandledTrigger: applied?.rotation,
    nextRotationTime: Number.isNaN(dueAt) ? undefined : timestamp(dueAt),
    killSwitchGeneration: before.killSwitchGeneration || undefined,
    readyReplicas: gateway && (GATEWAY.pods(input).deployment?.status?.readyReplicas ?? 0),
    gatewayURL: gateway && GATEWAY.serviceURL(input.parent, gateway),
  };
}
