// A given key has no record whose drain would hold up a deletion. Its pool still waits for its builds, since the pods'
// ServiceAccount and rights go with it. The records of the pool's earlier keys are ended afterwards.
import {
  atPresentPlane,
  isControlPlaneLeaving,
  planeNamed,
  tokenForNewWork,
} from "../../src/access/binding.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { connectWith } from "../../src/controller/connections.ts";
import { controlPlaneNameOf } from "../../src/controller/control-plane-ref.ts";
import type { Checked, Input, Ownership, Reconciler } from "../../src/controller/kind.ts";
import { reconciling } from "../../src/kube/conditions.ts";
import { isDeleting, timestamp } from "../../src/kube/objects.ts";
import { hasOurFinalizer } from "../../src/kube/protocol.ts";
import { LOOK_AGAIN_MS, MARGIN_MS, UNANSWERED_MS } from "../../src/ledger/drain.ts";
import { isScaledToZero } from "../../src/workload/deployment.ts";
import { resized } from "../../src/workload/key-pods.ts";
import { podsOf } from "./children.ts";
import { slowestStop } from "./former-pods.ts";
import { inUse, isBusy } from "./keys.ts";
import { type GivenKey, resource } from "./schema.ts";
import { poolStatus } from "./status.ts";
import { parseStatus } from "./stored-ledger.ts";

const DRAINING = reconciling("Draining", "The pods keep their rights until they have finished their work.");
const DRAINED = reconciling("Deleting", "The wait for the pods' builds is over.");

const planeOf = ({ access, parent }: Input) => planeNamed(access, controlPlaneNameOf(parent));

/** Without a token nothing shows a build. A control plane that has access makes a deleted token Secret again. */
function expectsToken(input: Input): boolean {
  const plane = planeOf(input);
  return plane?.status?.operatorAccessReady === true && !isDeleting(plane);
}

export function awaitsBuilds(input: Input): boolean {
  const { parent, access, stored, notAdmitted } = input;
  if (!isDeleting(parent) || !hasOurFinalizer(parent, resource) || notAdmitted) return false;
  // The ledger does not run meanwhile, and a record whose token is about to go cannot wait for it.
  if (stored.records.some((record) => isControlPlaneLeaving(access, atPresentPlane(record)))) return false;
  const { deployment } = podsOf(input);
  // Orphaned pods go on running. After a foreground deletion, the rights are gone already.
  if (!deployment || isDeleting(deployment) || parent.metadata.finalizers?.includes("orphan")) return false;
  const { givenKey } = parseStatus(parent);
  return givenKey !== undefined && !givenKey.drained && expectsToken(input);
}

/** Whether a pod may be running a build, or may yet take one. Undefined if that cannot be told now. */
async function mayBeWorking(input: Input, key: GivenKey): Promise<boolean | undefined> {
  const { access, context } = input;
  const { deployment } = podsOf(input);
  // The API server may refuse the write that stops the pods, and still allow the delete that follows.
  if (!key.stoppedAt || !isScaledToZero(deployment)) return undefined;
  const signalledForMs = context.now - Date.parse(key.stoppedAt) - MARGIN_MS;
  if (signalledForMs < 0) return true;
  const { graceSeconds, preStop } = slowestStop(deployment);
  if (signalledForMs >= graceSeconds * 1000) return false;
  const plane = planeOf(input);
  const token = plane && tokenForNewWork(access, plane).operatorToken;
  if (!token) return undefined;
  // A daemon whose signal a hook holds back may take a job at any moment.
  const ask = preStop ? inUse : isBusy;
  const answer = await attempt(
    ask(connectWith(token, context).coder, { id: key.id, organization: key.organizationID }),
  );
  return answer instanceof CoderError ? undefined : answer;
}

async function observeDrain(input: Input): Promise<GivenKey | undefined> {
  const { now } = input.context;
  const before = parseStatus(input.parent).givenKey;
  if (!before) return undefined;
  const isStopped = isScaledToZero(podsOf(input).deployment);
  const key = { ...before, stoppedAt: before.stoppedAt ?? (isStopped ? timestamp(now) : undefined) };
  const isWorking = await mayBeWorking(input, key);
  const unansweredSince = isWorking === undefined ? (key.unansweredSince ?? timestamp(now)) : undefined;
  const isOverdue = unansweredSince !== undefined && now - Date.parse(unansweredSince) >= UNANSWERED_MS;
  return { ...key, unansweredSince, drained: isWorking === false || isOverdue || undefined };
}

/** The Deployment is scaled and not deleted: unlike a delete, that write fails if the Deployment has just been orphaned. */
export const givenKeyDrain: Reconciler<Checked, Ownership, GivenKey | undefined> = {
  check: () => ({}),
  converge: ({ input }) => observeDrain(input),
  render({ input }, key) {
    const { status, conditions } = poolStatus(input);
    return {
      children: resized(input.children, podsOf(input).deployment, 0),
      status: { ...status, givenKey: key },
      conditions,
      results: [key?.drained ? DRAINED : DRAINING],
      requeueAfterMs: [LOOK_AGAIN_MS],
    };
  },
};
