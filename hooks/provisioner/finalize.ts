import { findDeployment } from "../../src/kube/deployment.ts";
import { allObjects, findSecret, type SyncRequest, type SyncResponse } from "../../src/kube/protocol.ts";
import { restate } from "../../src/kube/restate.ts";
import { CACHE_LAG_MS } from "../../src/ledger/record.ts";
import { finalizeOwner } from "../../src/owner/finalize.ts";
import { podUsers } from "../../src/owner/key-pods.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { provisionerKeys } from "./adapter.ts";
import { WIRING } from "./children.ts";
import type { Spec, Status } from "./schema.ts";
import { graceSecondsOf, workloadName } from "./spec.ts";
import { statusOf } from "./status.ts";

/** The Deployment goes first. Its pods keep their key, Secret and rights while they finish their builds. */
export function finalize(request: SyncRequest, context: HookContext): Promise<SyncResponse> {
  const { parent, children } = request;
  const deployment = findDeployment(children, parent, workloadName(parent));
  const secret = (name: string) => findSecret(children, parent, name);
  // A Deployment that was made a moment ago may not be in view yet, and so not be stopping.
  const mayBeUnseen = !deployment && !(parent.status as Status | undefined)?.replicas;
  const graceSeconds =
    graceSecondsOf(parent.spec as Spec | undefined) + (mayBeUnseen ? CACHE_LAG_MS / 1000 : 0);
  return finalizeOwner(provisionerKeys, request, context, {
    secret,
    users: podUsers(WIRING, deployment, secret, graceSeconds),
    children: allObjects(children)
      .filter((child) => child !== deployment)
      .map(restate),
    status: (ledger, verdict, reports) => statusOf(request, { ledger, verdict, reports }, context.now),
  });
}
