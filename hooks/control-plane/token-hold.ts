// Deleting a namespace removes its Secrets at once. This keeps a token readable long enough to revoke its keys.
import { TOKEN_LABEL } from "../../src/access/control-plane.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { SECRETS } from "../../src/kube/kinds.ts";
import { annotation, deletingForMs, isDeleting } from "../../src/kube/objects.ts";
import { resyncAfter } from "../../src/kube/protocol.ts";

/** Set by the control plane once no dependent needs the token. */
export const FREE_ANNOTATION = "coder.com/token-free";
const HOLD_MS = 60_000;

// It must never have a customize hook: Metacontroller would send that every Secret in the cluster.
export const tokenHold: DecoratorHook = {
  type: "decorator",
  name: "coder-token-hold",
  resources: [{ ...SECRETS, labelSelector: { matchLabels: { [TOKEN_LABEL]: "true" } } }],
  sync: () => ({}),
  finalize({ object }, { now }) {
    const leftMs = HOLD_MS - deletingForMs(object, now);
    const held = isDeleting(object) && leftMs > 0 && !annotation(object, FREE_ANNOTATION);
    return held ? resyncAfter(leftMs) : { finalized: true };
  },
};
