import type { Static } from "@sinclair/typebox";
import { Entry, ImportAnswer, type Leftover } from "../../../src/controller/handover.ts";
import type { ResourceDefinition } from "../../../src/controller/hook.ts";
import { statusFields } from "../../../src/kube/conditions.ts";
import { CLEANUP_TASK } from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { MalformedRequest, specParser, statusParser } from "../../../src/kube/parse.ts";
import { block, flag, list, namespaceName, optional, text } from "../../../src/kube/schema.ts";
import { Fence } from "../../../src/ledger/record.ts";
import { inheritedDigests, inheritedField } from "../inherited.ts";

export const TaskSpec = block("Whose records it holds. Only coder-sync writes this.", {
  owner: block("The object.", {
    kind: text("Its kind."),
    namespace: namespaceName("Its namespace."),
    name: text("Its name."),
    uid: text("Its UID."),
  }),
  controlPlaneNamespace: namespaceName("Only a control plane in this namespace is used for the records."),
  revokes: optional(
    flag(
      "The object is a tenant with a secret value, which is revoked once the object or its admission is gone.",
    ),
  ),
  importID: optional(
    text("Such a task holds no records. It only says whether the object may import this ID."),
  ),
  forget: optional(text("The records that `coder.com/forget-records` on a CoderCleanup names.")),
  inherited: optional(inheritedField),
});
export type TaskSpec = Static<typeof TaskSpec>;

export const TaskStatus = block("The object's records.", {
  ...statusFields,
  entries: optional(list("The records.", Entry)),
  storedBy: optional(text("The UID of the task that stored them. A restored task has another.")),
  finished: optional(flag("It has no records and expects none, so it is deleted.")),
  import: optional(ImportAnswer),
  inherited: optional(inheritedDigests),
  fence: optional(Fence),
});
export type TaskStatus = Static<typeof TaskStatus>;

export const resource: ResourceDefinition = {
  ...CLEANUP_TASK,
  shortName: "ctask",
  description:
    "Keeps one object's records outside its namespace, until Coder confirms that their things are gone. coder-sync makes and deletes these.",
  clusterScoped: true,
  spec: TaskSpec,
  status: TaskStatus,
  columns: [
    { name: "Kind", type: "string", jsonPath: ".spec.owner.kind" },
    { name: "Object", type: "string", jsonPath: ".spec.owner.name" },
  ],
};

export interface Task {
  object: KubeObject;
  name: string;
  spec: TaskSpec;
  status: TaskStatus;
}

const parseSpec = specParser(TaskSpec);
export const parseStatus = statusParser(TaskStatus);

export function readTask(object: KubeObject): Task {
  const { name } = object.metadata;
  const { spec, fault } = parseSpec(object);
  if (fault) throw new MalformedRequest(`${object.kind} ${name}: ${fault.message}`);
  return { object, name, spec, status: parseStatus(object) };
}

/** What is still in Coder and should not be. The key of a live and admitted tenant is no leftover. */
export function leftoverOf({ name, spec, status: { entries = [] } }: Task): Leftover {
  const left = entries.filter(({ phase, unwantedSince }) => phase !== "Ended" && unwantedSince);
  return { ...spec.owner, task: name, records: left.map(({ record }) => record) };
}
