import { SERVICE_ACCOUNTS } from "../kube/kinds.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import { objectsOf, type SyncRequest } from "../kube/protocol.ts";
import { restate } from "../kube/restate.ts";
import { type Deployment, hasOnlyNewPods } from "./deployment.ts";

/** Our ServiceAccounts that are not among the `wanted` children, but that a pod may still run as. */
export function accountsStillInUse(
  { children }: SyncRequest,
  deployment: Deployment | undefined,
  wanted: readonly Manifest[],
): Manifest[] {
  const current = deployment?.spec?.template?.spec?.serviceAccountName;
  const isWanted = (account: KubeObject) =>
    wanted.some(({ kind, metadata }) => kind === account.kind && metadata.name === account.metadata.name);
  return objectsOf(children, SERVICE_ACCOUNTS)
    .filter(({ metadata }) => deployment && (metadata.name === current || !hasOnlyNewPods(deployment)))
    .filter((account) => !isWanted(account))
    .map(restate);
}
