import type { Static } from "@sinclair/typebox";
import { CLEANUP_NAME, Leftover } from "../../src/controller/handover.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { CLEANUP } from "../../src/kube/kinds.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { block, count, list, optional } from "../../src/kube/schema.ts";
import { Fence } from "../../src/ledger/record.ts";

export const DEFAULT_QUOTA = 250;

export const Spec = block("How much it takes on.", {
  maxRecordsPerNamespace: optional(
    count(`Keeps one namespace from crowding out the rest. Defaults to ${DEFAULT_QUOTA}.`),
  ),
});

export const Status = block("What deleted objects left in Coder.", {
  ...statusFields,
  records: optional(count("How many records are left.")),
  manualRecords: optional(count("How many of them need a person, or their control plane back.")),
  leftovers: optional(list("The records, by the object that owned them.", Leftover)),
  fence: optional(Fence),
});
export type Status = Static<typeof Status>;

export const resource: ResourceDefinition = {
  ...CLEANUP,
  description: "Keeps the records of deleted objects until Coder confirms that their things are gone.",
  clusterScoped: true,
  spec: Spec,
  status: Status,
  rules: [
    {
      rule: `self.metadata.name == '${CLEANUP_NAME}'`,
      message: `the one CoderCleanup is named ${CLEANUP_NAME}`,
    },
  ],
  columns: [
    { name: "Records", type: "integer", jsonPath: ".status.records" },
    { name: "Manual", type: "integer", jsonPath: ".status.manualRecords" },
  ],
};

export const parseSpec = specParser(Spec);
export const parseStatus = statusParser(Status);
