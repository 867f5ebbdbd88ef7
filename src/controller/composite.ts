// Turns a kind's declaration into the hook that Metacontroller calls.
import { NeedsFreshRead } from "../coder/errors.ts";
import { sameJSON } from "../kube/canonical.ts";
import type { ResourceType } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import { findBeside, hasOurFinalizer, type SyncRequest, type SyncResponse } from "../kube/protocol.ts";
import { admit } from "./admission.ts";
import { finalize, isDraining } from "./finalize.ts";
import type { CompositeHook } from "./hook.ts";
import type { Input, Kind } from "./kind.ts";
import { StaleView } from "./response.ts";
import { withScrubLabel } from "./scrub.ts";
import { loadLedger, type StoredLedger } from "./stored-ledger.ts";
import { sync } from "./sync.ts";

type Handler = (kind: Kind, input: Input) => Promise<SyncResponse>;

/**
 * The ledger relies on requests that never show an older status than an earlier one did. One kind of request can:
 * until its cache shows our finalizer, Metacontroller sends the live object, and afterwards the cached one, which may
 * be older. An intent that was carried out and settled in between would be carried out again, with no record left.
 * So an object relates to itself, since that copy is always the cached one. A first intent is safe to write meanwhile.
 */
function isAheadOfCache({ parent, related }: SyncRequest, type: ResourceType): boolean {
  const cached = findBeside(related, type, parent, parent.metadata.name);
  const hasLedger = Boolean((parent.status as StoredLedger | undefined)?.fence?.revision);
  return hasLedger && cached !== undefined && hasOurFinalizer(parent, type) && !hasOurFinalizer(cached, type);
}

/**
 * Answers from the replica's cache of Coder's answers, if that only confirms what the status already says. Anything
 * new must come from fresh reads, or two replicas with different caches would undo each other's status for ever.
 */
async function tryCached(handle: Handler, kind: Kind, input: Input): Promise<SyncResponse | undefined> {
  const { parent, context } = input;
  const { remoteStatus = ({ status }: KubeObject) => status } = kind;
  try {
    const response = await handle(kind, {
      ...input,
      context: { ...context, recent: true, record: () => {} },
    });
    return sameJSON(remoteStatus({ ...parent, status: response.status }), remoteStatus(parent))
      ? response
      : undefined;
  } catch (error) {
    if (error instanceof NeedsFreshRead || error instanceof StaleView) return undefined;
    throw error;
  }
}

function handler(handle: Handler, kind: Kind, isIdle: Kind["seemsAtRest"]): CompositeHook["sync"] {
  return async (request, context) => {
    const { parent, children, related } = request;
    if (isAheadOfCache(request, kind.resource))
      throw new StaleView("Metacontroller's cache does not show the finalizer yet");
    const stored = kind.external?.readLedger(parent) ?? loadLedger({});
    const input = { parent, children, related, context, stored, ...admit(kind, request, stored) };
    const cached = isIdle?.(parent, context.now) && (await tryCached(handle, kind, input));
    const response = cached || (await handle(kind, input));
    return { ...response, children: response.children.map(withScrubLabel) };
  };
}

export function compositeHook(kind: Kind): CompositeHook {
  return {
    children: [],
    ...kind,
    type: "composite",
    customize: kind.watches,
    sync: handler(sync, kind, kind.seemsAtRest),
    // Each draining object looks every 10 s. With fresh reads, a hundred of them would use up Coder's rate limit.
    finalize: handler(finalize, { ...kind, remoteStatus: undefined }, isDraining),
  };
}
