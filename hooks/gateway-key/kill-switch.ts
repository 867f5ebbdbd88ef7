// An admin who deletes the key may be stopping a leak, and a new key would go to the same Secret.
import { checkDeleted } from "../../src/controller/emergency.ts";
import type { Owned } from "../../src/controller/kind.ts";
import type { Result } from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Cause } from "../../src/ledger/input.ts";
import { parseStatus, type Spec, type Status } from "./schema.ts";

const DELETED = {
  reason: "KeyDeletedExternally",
  noun: "gateway key",
  advice: "For a new key, change spec.rotation.trigger.",
};

export function checkKillSwitch(parent: KubeObject, spec: Spec, cause: Cause | "create"): Result | undefined {
  if (cause !== "gone" && cause !== "first") return undefined;
  const { generation } = parent.metadata;
  const { killSwitchGeneration, observedGeneration, lastHandledTrigger } = parseStatus(parent);
  const trigger = spec.rotation?.trigger;
  // Whoever deletes a leaked key often sets a new trigger before we have noticed the deletion.
  const isAskedFor = observedGeneration !== generation && trigger && trigger !== lastHandledTrigger;
  const noticedNow = cause === "gone" && !isAskedFor ? generation : undefined;
  return checkDeleted(parent, killSwitchGeneration || noticedNow, DELETED);
}

/** The switch is off again once the key works, or once an edit has let the ledger drop the deleted key's record. */
export function withKillSwitch({ metadata }: KubeObject, status: Status, { outcome, result }: Owned): Status {
  if (result?.reason === DELETED.reason) return { ...status, killSwitchGeneration: metadata.generation };
  const isEdited = status.killSwitchGeneration !== metadata.generation;
  const isOver = outcome.state === "current" || (isEdited && !status.currentKey);
  return isOver ? { ...status, killSwitchGeneration: undefined } : status;
}
