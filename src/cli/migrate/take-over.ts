// The plan that takes over from the Go operator: only what a hook cannot do without Kubernetes credentials.
import { AI_PROVIDER, CONTROL_PLANE, MCP_SERVER, PROVISIONER } from "../../kube/kinds.ts";
import { type ConfigMap, isDeleting, type KubeObject } from "../../kube/objects.ts";
import { MalformedRequest } from "../../kube/parse.ts";
import { hasOurFinalizer } from "../../kube/protocol.ts";
import { takeChildren } from "./children.ts";
import { type GoRecord, orphanedRecords, patchStatus, readGoRecord, statusChanges } from "./go-records.ts";
import { type Handover, handOver } from "./leftovers.ts";
import { finalizerOf } from "./metacontroller.ts";
import { keepRights } from "./own-namespace-rights.ts";
import {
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
]);

type Part = Partial<Plan> & { handover?: Handover };

/** One write, so the object is never without either. The API server adds none to an object that is being deleted. */
function swapFinalizer({ object, hook }: Parent): Step[] {
  const { finalizers = [] } = object.metadata;
  const theirs = GO_FINALIZERS.get(object.kind) ?? "";
  if (!finalizers.includes(theirs)) return [];
  const kept = finalizers.filter((each) => each !== theirs);
  return isDeleting(object) || kept.includes(finalizerOf(hook))
    ? [patchMetadata(object, `remove the finalizer ${theirs}`, { finalizers: kept })]
    : [
        patchMetadata(object, `swap the finalizer ${theirs} for ours`, {
          finalizers: [...kept, finalizerOf(hook)],
        }),
      ];
}

const dropRecord = (record: GoRecord | undefined) =>
  record ? [remove(record.source, "its record is carried over")] : [];

/** No hook finalizes an object that lacks our finalizer, so CoderCleanup does its deletes. */
function takeDeleting(input: Input, parent: Parent, record: GoRecord | undefined, changes: object): Part {
  const { object } = parent;
  // The ConfigMap goes last: without it, another run would take the status for a create under the older nonce.
  const afterwards = [...swapFinalizer(parent), ...dropRecord(record)];
  if (afterwards.length === 0) return {};
  const kind = input.externals.find((each) => each.owner.kind === object.kind);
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

function takeParent(input: Input, parent: Parent, found: GoRecord | undefined): Part[] {
  const { object, hook } = parent;
  const changes = found && statusChanges(object, found);
  const record = changes && found;
  const dispute =
    found && !changes
      ? noteOn(
          found.source,
          `left alone, since the status of ${object.metadata.name} names something else in Coder. Check both there.`,
        )
      : {};
  if (isDeleting(object) && !hasOurFinalizer(object, hook.resource))
    return [dispute, takeDeleting(input, parent, record, changes ?? {})];
  const copy =
    Object.keys(changes ?? {}).length > 0
      ? [patchStatus(object, "copy its cleanup record into its status", changes ?? {})]
      : [];
  const rights = keepRights(input, parent);
  const children = [...rights.steps, ...takeChildren(input, rights.parent)];
  return [
    dispute,
    { tasks: [[...copy, ...dropRecord(record), ...swapFinalizer(parent)], children], notes: rights.notes },
  ];
}

function unlessUnreadable(object: KubeObject, plan: () => Part[]): Part[] {
  try {
    return plan();
  } catch (error) {
    if (!(error instanceof MalformedRequest)) throw error;
    return [noteOn(object, `left alone until its status is corrected (${error.message}).`)];
  }
}

export function planTakeOver(input: Input): Plan {
  const parts: Part[] = [];
  const records = new Map<string, GoRecord>();
  for (const source of ofKind<ConfigMap>(input, "ConfigMap")) {
    if (!inScope(input, source.data?.namespace) || isDeleting(source)) continue;
    const record = readGoRecord(source, input.externals);
    if (typeof record === "string") parts.push(noteOn(source, `left alone, since ${record}.`));
    else records.set(record.owner.metadata.uid, record);
  }
  for (const parent of parentsIn(input)) {
    const record = records.get(parent.object.metadata.uid);
    parts.push(...unlessUnreadable(parent.object, () => takeParent(input, parent, record)));
  }
  const living = new Set(input.objects.map(({ metadata }) => metadata.uid));
  for (const [uid, record] of records) {
    if (living.has(uid)) continue;
    parts.push({
      handover: { owner: record.owner, records: orphanedRecords(record), afterwards: dropRecord(record) },
    });
  }
  const handovers = parts.flatMap(({ handover }) => handover ?? []);
  return joinPlans(checkReadiness(input), ...parts, handOver(input, handovers), ...takeWorkspaceRoles(input));
}
