// A given key has no record whose drain would hold up a deletion. Its pool still waits for its builds, since the pods'
// ServiceAccount and rights go with it. The records of the pool's earlier keys are ended afterwards.
import { isControlPlaneLeaving, planeNamed, tokenForNewWork } from "../../src/access/binding.ts";
import { attempt } from "../../src/coder/errors.ts";
import { connectWith } from "../../src/controller/connections.ts";
import { controlPlaneNameOf } from "../../src/controller/control-plane-ref.ts";
import type { Checked, Input, Ownership, Reconciler } from "../../src/controller/kind.ts";
import { findCondition, reconciling } from "../../src/kube/conditions.ts";
import { deletingForMs, isDeleting, timestamp } from "../../src/kube/objects.ts";
import { hasOurFinalizer } from "../../src/kube/protocol.ts";
import { LOOK_AGAIN_MS, MARGIN_MS, UNANSWERED_MS } from "../../src/ledger/drain.ts";
import { isScaledToZero } from "../../src/workload/deployment.ts";
import { resized } from "../../src/workload/key-pods.ts";
import { podsOf } from "./children.ts";
import { hasPreStop, podGraceSeconds } from "./grace.ts";
import { inUse, isBusy } from "./keys.ts";
import { type GivenKey, resource } from "./schema.ts";
import { poolStatus } from "./status.ts";
import { parseStatus } from "./stored-ledger.ts";

const DRAINING = reconciling("Draining", "The pods keep their rights until they have finished their work.");
const DRAINED = reconciling("Deleting", "The pods have finished their work.");

/** Without a token nothing shows a build, and a control plane that is being deleted does not wait for one. */
function tokenOf({ access, parent }: Input) {
  const plane = planeNamed(access, controlPlaneNameOf(parent));
  return plane && tokenForNewWork(access, plane).operatorToken;
}

export function awaitsBuilds(input: Input): boolean {
  const { parent, access, stored, notAdmitted } = input;
  if (!isDeleting(parent) || !hasOurFinalizer(parent, resource) || notAdmitted) return false;
  // The ledger does not run meanwhile, and these records cannot wait for it.
  if (stored.records.some((record) => record.problem ?? isControlPlaneLeaving(access, record))) return false;
  const { deployment } = podsOf(input);
  // Orphaned pods go on running. After a foreground deletion, the rights are gone already.
  if (!deployment || isDeleting(deployment) || parent.metadata.finalizers?.includes("orphan")) return false;
  const isDrained = findCondition(parent, "Ready")?.reason === DRAINED.reason;
  return !isDrained && parseStatus(parent).givenKey !== undefined && tokenOf(input) !== undefined;
}

interface Drain {
  key: GivenKey | undefined;
  isDone: boolean;
}

async function observeDrain(input: Input): Promise<Drain> {
  const { parent, context } = input;
  const { deployment } = podsOf(input);
  const [before, token] = [parseStatus(parent).givenKey, tokenOf(input)];
  const isStopped = isScaledToZero(deployment);
  // The API server may refuse the write that stops the pods, and still allow the delete that follows.
  const isOverdue = !isStopped && deletingForMs(parent, context.now) >= UNANSWERED_MS;
  if (!before || !token || !isStopped) return { key: before, isDone: isOverdue };
  const key = { ...before, stoppedAt: before.stoppedAt ?? timestamp(context.now) };
  const signalledForMs = context.now - Date.parse(key.stoppedAt) - MARGIN_MS;
  if (signalledForMs < 0) return { key, isDone: false };
  if (signalledForMs >= (podGraceSeconds(deployment) ?? 0) * 1000) return { key, isDone: true };
  const { coder } = connectWith(token, context);
  // A daemon whose signal a hook holds back may take a job at any moment.
  const mayBeWorking = hasPreStop(undefined, deployment) ? inUse : isBusy;
  const busy = await attempt(mayBeWorking(coder, { id: key.id, organization: key.organizationID }));
  if (typeof busy === "boolean") return { key: { ...key, unansweredSince: undefined }, isDone: !busy };
  const { unansweredSince = timestamp(context.now) } = key;
  return {
    key: { ...key, unansweredSince },
    isDone: context.now - Date.parse(unansweredSince) >= UNANSWERED_MS,
  };
}

/** The Deployment is scaled and not deleted: unlike a delete, that write fails if the Deployment has just been orphaned. */
export const givenKeyDrain: Reconciler<Checked, Ownership, Drain> = {
  check: () => ({}),
  converge: ({ input }) => observeDrain(input),
  render({ input }, { key, isDone }) {
    const { status, conditions } = poolStatus(input);
    return {
      children: resized(input.children, podsOf(input).deployment, 0),
      status: { ...status, givenKey: key },
      conditions,
      results: [isDone ? DRAINED : DRAINING],
      requeueAfterMs: [LOOK_AGAIN_MS],
    };
  },
};
