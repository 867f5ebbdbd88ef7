// A Coder whose only data is inside its pod loses it at any restart. We restart it only on its owner's word.
import { stalled, type Verdict } from "../../../src/kube/conditions.ts";
import { type Deployment, findContainer } from "../../../src/kube/deployment.ts";
import { annotation } from "../../../src/kube/objects.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import { DATABASE_ANNOTATION } from "./claim.ts";
import { CONTAINER } from "./container.ts";
import { BUILT_IN, type Storage, storageOfPod } from "./storage.ts";

export const WAYS_OUT =
  "To keep the data, copy it to a PostgreSQL server and set spec.database. To give it up at each restart, set spec.storage.ephemeral to true.";

/** Where a pod of the Deployment's present template would keep its data, if it started now. */
export function storageOfDeployment(request: SyncRequest, deployment: Deployment): Storage {
  const container = findContainer(deployment, CONTAINER) ?? {};
  return storageOfPod(request, { container, volumes: deployment.spec?.template?.spec?.volumes });
}

/** A Secret may have changed since the pods started, so the hash that was recorded then counts for more than it. */
function startedBuiltIn({ parent }: SyncRequest, deployment: Deployment, marks: Marks): boolean | undefined {
  const hash = annotation(deployment, DATABASE_ANNOTATION);
  return hash && marks.knowsKeyOf(hash) ? marks.matches(hash, parent.metadata.uid, BUILT_IN) : undefined;
}

/** Why the Deployment must stay exactly as it is, if it must. */
export function checkDataInPod(
  request: SyncRequest,
  deployment: Deployment | undefined,
  wanted: Storage,
  marks: Marks,
): Verdict | undefined {
  if (!deployment || deployment.spec?.replicas === 0) return undefined;
  const present = storageOfDeployment(request, deployment);
  const inPod =
    present.type !== "volume" && (startedBuiltIn(request, deployment, marks) ?? present.type === "pod");
  if (!inPod || (wanted.type === "pod" && wanted.chosen)) return undefined;
  // An edit of the spec that names a server or a volume is the owner's own move. A changed Secret is not.
  const sameServer = present.type === "server" && present.address === wanted.address;
  if (wanted.type === "volume" || (wanted.type === "server" && !sameServer)) return undefined;
  const { namespace, name } = deployment.metadata;
  return stalled(
    "DataOnlyInPod",
    `This Coder's only data is inside its pod, and a restart would erase it, so Deployment ${name} is left as it is. ${WAYS_OUT} ` +
      `To give it up once and start again as the spec says, run: kubectl -n ${namespace} delete deployment ${name}`,
  );
}
