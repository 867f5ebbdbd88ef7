// A control plane that is being deleted keeps its token, so that its dependents can still clean up in Coder.
import { type ControlPlane, TOKEN_LABEL } from "../../src/access/control-plane.ts";
import { readOperatorToken } from "../../src/access/operator-token.ts";
import { attachmentsTo } from "../../src/controller/attachment.ts";
import { refersTo } from "../../src/controller/control-plane-ref.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import type { Finalizer, Input } from "../../src/controller/kind.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import { nameSome, reconciling, type Result } from "../../src/kube/conditions.ts";
import { SECRETS } from "../../src/kube/kinds.ts";
import { annotation, deletingForMs, isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { allObjects, hasOurFinalizer, objectsOf, resyncAfter } from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import { revokeLastTokens } from "./managed/revoke.ts";

/** `kubectl delete -f` deletes a control plane and its dependents one after another, so it waits for live ones too. */
const LIVE_HOLD_MS = 30_000;
const MAX_HOLD_MS = 10 * 60_000;
const MAX_NAMED = 20;
/** Set by the control plane once no dependent needs the token. */
const FREE_ANNOTATION = "coder.com/token-free";
const SECRET_HOLD_MS = 60_000;

function dependentsInNeed({ parent, related, context }: Input, dependents: readonly ExternalResource[]) {
  const elapsedMs = deletingForMs(parent, context.now);
  const { uid } = parent.metadata;
  const ours = (parent as ControlPlane).status?.deploymentID;
  // A proxy with `bootstrap` has no control plane, but falls back on one of its namespace for the same Coder.
  const mayNeedUs = ({ controlPlaneUID, deploymentID }: LedgerRecord) =>
    controlPlaneUID === uid || (deploymentID !== undefined && deploymentID === ours && !controlPlaneUID);
  return dependents.flatMap((external) =>
    objectsOf(related, external.owner).filter(
      (object) =>
        (isDeleting(object) ? hasOurFinalizer(object, external.owner) : elapsedMs < LIVE_HOLD_MS) &&
        (refersTo(object, parent) || readableRecords(external, object).some(mayNeedUs)),
    ),
  );
}

function waitsFor(input: Input, dependents: readonly ExternalResource[]): Result | undefined {
  const elapsedMs = deletingForMs(input.parent, input.context.now);
  const hasToken = allObjects(input.children).some((child) => readOperatorToken(child));
  const tenants = attachmentsTo(input.parent, input.related).filter(
    ({ needsToken }) => (needsToken && hasToken) || elapsedMs < LIVE_HOLD_MS,
  );
  const names = [
    ...dependentsInNeed(input, dependents).map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    ...tenants.map(({ namespace }) => `namespace ${namespace}`),
  ].sort();
  if (names.length === 0 || elapsedMs >= MAX_HOLD_MS) return undefined;
  const message = `Keeping the token for ${nameSome(names, MAX_NAMED)}.`;
  return {
    ...reconciling("WaitingForDependents", message),
    requeueAfterMs: (elapsedMs < LIVE_HOLD_MS ? LIVE_HOLD_MS : MAX_HOLD_MS) - elapsedMs,
  };
}

/** Tells the decorator that holds the token Secret that nothing needs it any more. */
function freeTokenSecret({ parent, children, context }: Input) {
  const isKept = (child: KubeObject) =>
    readOperatorToken(child) && !isDeleting(child) && !annotation(child, FREE_ANNOTATION);
  const all = allObjects(children);
  if (!all.some(isKept) || deletingForMs(parent, context.now) >= MAX_HOLD_MS) return undefined;
  return {
    children: all.map((child) =>
      isKept(child) ? withAnnotations(restate(child), { [FREE_ANNOTATION]: "true" }) : restate(child),
    ),
    result: reconciling("Deleting", "Releasing the token Secret."),
  };
}

export function finalizer(dependents: readonly ExternalResource[]): Finalizer {
  return {
    waitsFor: (input) => waitsFor(input, dependents),
    resolve: revokeLastTokens,
    lastWrite: freeTokenSecret,
  };
}

// Deleting a namespace removes its Secrets at once. This keeps a token readable long enough to revoke its keys.
// It must never have a customize hook: Metacontroller would send that every Secret in the cluster.
export const tokenHold: DecoratorHook = {
  type: "decorator",
  name: "coder-token-hold",
  resources: [{ ...SECRETS, labelSelector: { matchLabels: { [TOKEN_LABEL]: "true" } } }],
  sync: () => ({}),
  finalize({ object }, { now }) {
    const leftMs = SECRET_HOLD_MS - deletingForMs(object, now);
    const isKept = isDeleting(object) && leftMs > 0 && !annotation(object, FREE_ANNOTATION);
    return isKept ? resyncAfter(leftMs) : { finalized: true };
  },
};
