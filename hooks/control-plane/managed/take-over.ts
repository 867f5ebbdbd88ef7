// What `migrate` must know about a Coder that the Go operator runs.
import type { KubeObject } from "../../../src/kube/objects.ts";
import { parseSpec } from "../spec.ts";
import { WAYS_OUT } from "./running-storage.ts";
import { wantedStorage } from "./storage.ts";

/** `migrate` reads no Secret's values, so it cannot tell whether `envFrom` names a database. */
export function mayHoldDataInPod(parent: KubeObject): boolean {
  const { spec } = parseSpec(parent);
  if (!spec || spec.external) return false;
  const storage = wantedStorage({ parent }, { ...spec, envFrom: [] });
  return storage.type === "claim" || (storage.type === "pod" && !storage.chosen);
}

export function takeOverNote(parent: KubeObject): string | undefined {
  const synced = (parent.status as { claimed?: unknown } | undefined)?.claimed !== undefined;
  if (synced || !mayHoldDataInPod(parent)) return undefined;
  const unless = parseSpec(parent).spec?.envFrom?.length
    ? "unless envFrom sets CODER_PG_CONNECTION_URL, "
    : "";
  return (
    `${unless}this Coder's only data is inside its pod. coder-sync leaves that pod running and stalls as DataOnlyInPod. ` +
    `It removes any Ingress, route or public Service, since the next pod would have no users. ${WAYS_OUT}`
  );
}
