// A task that comes from a backup misses its object, which may be alive in another cluster. So it waits for a person.
import { adoptCommand } from "../../../src/controller/results.ts";
import { isAdopted } from "../../../src/ledger/annotations.ts";
import type { Problem } from "../../../src/ledger/record.ts";
import type { Task } from "./schema.ts";

/** Undefined if the task may delete what its entries name. */
export function awaitingAdoption({ object, spec, status }: Task): Problem | undefined {
  const { uid, annotations } = object.metadata;
  if ((status.storedBy ?? uid) === uid || isAdopted(spec.owner.uid, annotations)) return undefined;
  const command = adoptCommand(object, spec.owner.uid);
  return {
    reason: "Unverified",
    message: `Its record was restored from a backup. To delete it once the original cluster is gone, run: ${command}`,
  };
}
