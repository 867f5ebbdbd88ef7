// Deletes what objects left behind, by the same rules as they would have.
import { type Access, accessIn, boundGrant } from "../../src/access/binding.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import type { Groups } from "../../src/kube/protocol.ts";
import type { Users } from "../../src/ledger/adapter.ts";
import { windDown } from "../../src/ledger/lifecycle.ts";
import { FORGET_ANNOTATION } from "../../src/ledger/settle.ts";
import { type Leftover, logRelease } from "../../src/owner/handover.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import { cleanupRoute, neighbouringGrants, type Router, sceneFor } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";

const RETRY_MS = 60_000;
const SIDE_BY_SIDE = 10;
/** Less than this leaves no time for a write. */
const WORTH_STARTING_MS = 4000;

/** The Deployment went with its owner. A pod may still be finishing, for as long as its record says. */
const NO_PODS: Users = { stopped: true, graceSeconds: 0, rolloutUnderWay: false, rolledOutTo: () => false };

function sweepRouter(access: Access, namespace: string, context: HookContext): Router {
  return (record) => {
    const own = boundGrant(access, record, true);
    const matching = neighbouringGrants(access, record);
    // Only the recorded URL can prove a thing gone.
    const atItsURL = matching.find(({ url }) => url === record.coderURL);
    const grant = matching.find((each) => each === own) ?? atItsURL ?? matching[0] ?? own;
    if ("token" in grant) return cleanupRoute(grant, context);
    const wanted = record.deploymentID ? `deployment ID ${record.deploymentID}` : "its URL";
    return {
      reason: "NoAccess",
      message: `No control plane in namespace ${namespace} has a token for ${wanted}`,
    };
  };
}

async function sweepOne(
  kind: OwningKind,
  leftover: Leftover,
  cleanup: KubeObject,
  related: Groups,
  context: HookContext,
) {
  const { uid, namespace, records } = leftover;
  const annotations = { [FORGET_ANNOTATION]: cleanup.metadata.annotations?.[FORGET_ANNOTATION] ?? "" };
  const routeFor = sweepRouter(accessIn(related, namespace), namespace, context);
  const scene = sceneFor({ uid, annotations }, context, { adapter: kind.adapter, routeFor, users: NO_PODS });
  const { ledger, recheckMs } = await windDown({ attempts: 0, records }, scene, { retryMs: RETRY_MS });
  // An uninstall does not wait for what ends by itself.
  const spared = ledger.records.filter(
    ({ expiresAt, problem }) => expiresAt && problem && isDeleting(cleanup),
  );
  logRelease(context, kind.adapter.noun, spared, false);
  const kept = ledger.records.filter((record) => !spared.includes(record));
  return { leftover: { ...leftover, records: kept }, recheckMs };
}

export async function sweep(
  kinds: readonly OwningKind[],
  leftovers: readonly Leftover[],
  cleanup: KubeObject,
  related: Groups,
  context: HookContext,
): Promise<{ leftover: Leftover; recheckMs: number | undefined }[]> {
  const results = [];
  for (let start = 0; start < leftovers.length; start += SIDE_BY_SIDE) {
    const hasTime = context.coder.remainingMs() > WORTH_STARTING_MS;
    const batch = leftovers.slice(start, start + SIDE_BY_SIDE).map((leftover) => {
      const kind = kinds.find((each) => each.kind === leftover.kind);
      if (!kind) return { leftover, recheckMs: undefined };
      return hasTime ? sweepOne(kind, leftover, cleanup, related, context) : { leftover, recheckMs: 1000 };
    });
    results.push(...(await Promise.all(batch)));
  }
  return results;
}
