// An admin who deletes or disables a resource in Coder may be stopping a leak. For the kinds where that is likely, the
// act is not undone until someone edits the spec.
import { type Result, stalled } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";

export const UNTIL_EDITED =
  "That is taken as an admin's emergency act, so nothing is changed until the spec is edited.";

/** For a resource that is gone. `deletedIn` is the object's generation at the time of the deletion. */
export function checkDeleted(
  parent: KubeObject,
  deletedIn: number | undefined,
  { reason, noun, advice }: { reason: string; noun: string; advice: string },
): Result | undefined {
  if (deletedIn !== parent.metadata.generation) return undefined;
  return stalled(reason, `Someone deleted the ${noun} in Coder. ${UNTIL_EDITED} ${advice}`);
}
