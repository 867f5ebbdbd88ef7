// A stopping pod still runs as the ServiceAccount that it started with, so that account outlives a change of the spec.
import { SERVICE_ACCOUNTS } from "../../src/kube/kinds.ts";
import { annotation, type Manifest, timestamp } from "../../src/kube/objects.ts";
import { objectsOf, type SyncRequest } from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";
import { hasOnlyNewPods } from "../../src/workload/deployment.ts";
import { podsOf } from "./children.ts";
import { slowestStop } from "./former-pods.ts";
import type { Spec } from "./schema.ts";
import { serviceAccountName } from "./spec.ts";

/** When the last pod that runs as this account must have stopped. */
const UNTIL_ANNOTATION = "coder.com/needed-until";

/** Our ServiceAccounts that the spec no longer makes, for as long as a pod may still run as one. */
export function formerAccounts(request: SyncRequest, spec: Spec, now: number): Manifest[] {
  const { deployment } = podsOf(request);
  const wanted = serviceAccountName(request.parent, spec);
  const haveLeft =
    deployment?.spec?.template?.spec?.serviceAccountName === wanted && hasOnlyNewPods(deployment);
  const { graceSeconds } = slowestStop(deployment, spec);
  return objectsOf(request.children, SERVICE_ACCOUNTS).flatMap((account) => {
    if (account.metadata.name === wanted) return spec.serviceAccount?.disableCreate ? restate(account) : [];
    if (!haveLeft) return restate(account);
    const until = annotation(account, UNTIL_ANNOTATION) ?? timestamp(now + graceSeconds * 1000);
    return now < Date.parse(until) ? withAnnotations(restate(account), { [UNTIL_ANNOTATION]: until }) : [];
  });
}
