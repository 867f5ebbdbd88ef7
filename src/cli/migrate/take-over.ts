// The plan that takes over from the Go operator: only what a hook cannot do without Kubernetes credentials.
import { AI_PROVIDER, CONTROL_PLANE, GATEWAY_KEY, MCP_SERVER, PROVISIONER } from "../../kube/kinds.ts";
import { type ConfigMap, isDeleting } from "../../kube/objects.ts";
import { MalformedRequest } from "../../kube/parse.ts";
import { hasOurFinalizer } from "../../kube/protocol.ts";
import { type GoRecord, orphanedRecords, patchStatus, readGoRecord, statusChanges } from "./go-records.ts";
import { type Handover, handOver } from "./leftovers.ts";
import { takeChildrenAndRights } from "./own-namespace-rights.ts";
import {
  externalOf,
  finalizerOf,
  type Input,
  inScope,
  joinPlans,
  noteOn,
  ofKind,
  type Parent,
  parentsIn,
  patchMetadata,
  type Plan,
  remove,
  type Step,
} from "./plan.ts";
import { checkReadiness } from "./readiness.ts";
import { takeWorkspaceRoles } from "./workspace-roles.ts";

const GO_FINALIZERS = new Map([
  [CONTROL_PLANE.kind, "coder.com/workspace-rbac-cleanup"],
  [PROVISIONER.kind, "coder.com/provisioner-key-cleanup"],
  [AI_PROVIDER.kind, "coder.com/ai-provider-cleanup"],
  [MCP_SERVER.kind, "coder.com/mcp-server-cleanup"],
  [GATEWAY_KEY.kind, "coder.com/ai-gateway-key-cleanup"],
]);

type Part = Partial<Plan> & { handover?: Handover };

/** One write, so the object always has one of the two. The API server adds none to an object that is being deleted. */
function swapFinalizer({ object, hook }: Parent): Step[] {
  const { finalizers = [] } = object.metadata;
  const theirs = GO_FINALIZERS.get(object.kind) ?? "";
  if (!finalizers.includes(theirs)) return [];
  const kept = finalizers.filter((each) => each !== theirs);
  const ours = finalizerOf(hook);
  return isDeleting(object) || kept.includes(ours)
    ? [patchMetadata(object, `remove the finalizer ${theirs}`, { finalizers: kept })]
    : [patchMetadata(object, `swap the finalizer ${theirs} for ours`, { finalizers: [...kept, ours] })];
}

const dropRecord = (record: GoRecord | undefined) =>
  record ? [remove(record.source, "its record is carried over")] : [];

/** No hook finalizes an object that lacks our finalizer, so CoderCleanup does its deletes. */
function takeDeleting(input: Input, parent: Parent, record: GoRecord | undefined, changes?: object): Part {
  const { object } = parent;
  // The ConfigMap goes last: without it, another run would take the status for a create under the older nonce.
  const afterwards = [...swapFinalizer(parent), ...dropRecord(record)];
  if (afterwards.length === 0) return {};
  const kind = externalOf(input, object.kind);
  if (!kind) {
    const warning = "its deletion ends now, and its Coder stops. What its dependents left there stays.";
    return { tasks: [afterwards], ...noteOn(object, warning) };
  }
  const retain = (object.spec as { deletionPolicy?: string } | undefined)?.deletionPolicy === "Retain";
  const records = kind
    .readLedger({ ...object, status: { ...(object.status as object | undefined), ...changes } })
    .records.filter(
      ({ ownerUID, state }) => ownerUID === object.metadata.uid && !(retain && state === "applied"),
    );
  return { handover: { owner: object, records, afterwards } };
}

function takeParent(input: Input, parent: Parent, record: GoRecord | undefined): Part[] {
  const { object, hook } = parent;
  const changes = record && statusChanges(object, record);
  if (record && !changes) {
    const why = `the status of ${object.metadata.name} names something else in Coder`;
    const note = noteOn(record.source, `left alone, since ${why}. Check both there.`);
    return [note, ...takeParent(input, parent, undefined)];
  }
  if (isDeleting(object) && !hasOurFinalizer(object, hook.resource))
    return [takeDeleting(input, parent, record, changes)];
  const steps = [...dropRecord(record), ...swapFinalizer(parent)];
  if (changes && Object.keys(changes).length > 0)
    steps.unshift(patchStatus(object, "copy its cleanup record into its status", changes));
  return [{ tasks: [steps] }, takeChildrenAndRights(input, parent)];
}

export function planTakeOver(input: Input): Plan {
  const parts: Part[] = [];
  const records = new Map<string, GoRecord>();
  for (const source of ofKind<ConfigMap>(input, "ConfigMap")) {
    if (!inScope(input, source.data?.namespace) || isDeleting(source)) continue;
    const record = readGoRecord(input, source);
    if (typeof record === "string") parts.push(noteOn(source, `left alone, since ${record}.`));
    else records.set(record.owner.metadata.uid, record);
  }
  for (const parent of parentsIn(input)) {
    try {
      parts.push(...takeParent(input, parent, records.get(parent.object.metadata.uid)));
    } catch (error) {
      if (!(error instanceof MalformedRequest)) throw error;
      parts.push(noteOn(parent.object, `left alone until its status is corrected (${error.message}).`));
    }
  }
  const living = new Set(input.objects.map(({ metadata }) => metadata.uid));
  for (const [uid, record] of records) {
    if (living.has(uid)) continue;
    if (record.owner.kind === GATEWAY_KEY.kind) {
      // Its record holds no ID, and a name proves nothing: anyone can give a key a name of this pattern.
      const keys = "the gateway keys that are named ck8s-<its UID without hyphens>-<a number>";
      parts.push(
        noteOn(record.source, `its object is gone. Delete ${keys} in Coder, and then this ConfigMap.`),
      );
      continue;
    }
    const handover = {
      owner: record.owner,
      records: orphanedRecords(record),
      afterwards: dropRecord(record),
    };
    parts.push({ handover });
  }
  const handovers = parts.flatMap(({ handover }) => handover ?? []);
  return joinPlans(checkReadiness(input), ...parts, handOver(input, handovers), ...takeWorkspaceRoles(input));
}
