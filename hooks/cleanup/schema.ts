import type { Static } from "@sinclair/typebox";
import { Attachment, NAMESPACE_NAME_RULE } from "../../src/controller/attachment.ts";
import { CLEANUP_NAME, Leftover } from "../../src/controller/handover.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { CLEANUP } from "../../src/kube/kinds.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { block, count, list, optional, text } from "../../src/kube/schema.ts";
import { Fence } from "../../src/ledger/record.ts";
import { inheritedDigests, inheritedField } from "./inherited.ts";

export const DEFAULT_QUOTA = 2000;

export const Spec = block("How much it takes on.", {
  maxRecordsPerNamespace: optional(
    count(`Beyond this, a namespace's objects keep their records and wait. Defaults to ${DEFAULT_QUOTA}.`),
  ),
  forget: optional(text("Set by coder-sync for a namespace: the cluster's `coder.com/forget-records`.")),
  inherited: optional(inheritedField),
});
export type Spec = Static<typeof Spec>;

export const Status = block("What deleted objects left in Coder.", {
  ...statusFields,
  records: optional(count("How many records are left.")),
  manualRecords: optional(count("How many of them need a person, or their control plane back.")),
  expiringRecords: optional(count("How many of them name something that ends by itself.")),
  leftovers: optional(
    list("Up to 100 of the records, or 10 for a namespace, by the object that owned them.", Leftover),
  ),
  tasks: optional(count("How many CoderCleanupTasks a namespace has.")),
  attachments: optional(list("The control planes of which a namespace is a tenant.", Attachment)),
  inherited: optional(inheritedDigests),
  fence: optional(Fence),
});
export type Status = Static<typeof Status>;

export const resource: ResourceDefinition = {
  ...CLEANUP,
  shortName: "ccleanup",
  description:
    "Reports what deleted objects left in Coder. The one named `cluster` makes another for each namespace that needs it.",
  clusterScoped: true,
  spec: Spec,
  status: Status,
  rules: [
    {
      rule: `self.metadata.name == '${CLEANUP_NAME}' || ${NAMESPACE_NAME_RULE}`,
      message: `the CoderCleanup that you create is named ${CLEANUP_NAME}`,
    },
  ],
  columns: [
    { name: "Records", type: "integer", jsonPath: ".status.records" },
    { name: "Manual", type: "integer", jsonPath: ".status.manualRecords" },
  ],
};

export const parseSpec = specParser(Spec);
export const parseStatus = statusParser(Status);
