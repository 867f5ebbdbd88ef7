// Deletes what objects left behind, by the same rules as they would have.
import { type Access, accessIn, tokenForRecord } from "../../src/access/binding.ts";
import {
  connectForCleanup,
  type ConnectionFor,
  tokensForDeployment,
} from "../../src/controller/connections.ts";
import { execute, type Job } from "../../src/controller/executor.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { type Leftover, logLeftovers } from "../../src/controller/handover.ts";
import type { ReconcileContext } from "../../src/controller/hook.ts";
import type { Input } from "../../src/controller/kind.ts";
import { loadLedger } from "../../src/controller/stored-ledger.ts";
import { annotation, isDeleting } from "../../src/kube/objects.ts";
import { FORGET_ANNOTATION } from "../../src/ledger/annotations.ts";
import type { Consumers } from "../../src/ledger/input.ts";

const RETRY_MS = 60_000;
const SIDE_BY_SIDE = 10;
/** A batch that started later might not have the time to finish, and would hold up new copies for long. */
const START_WITHIN_MS = 4000;

/** The Deployment went with its owner. A pod may still be finishing, for as long as its record says. */
const NO_PODS: Consumers = {
  stopped: true,
  graceSeconds: 0,
  rolloutUnderWay: false,
  rolledOutTo: () => false,
};

function connectionsIn(access: Access, namespace: string, context: ReconcileContext): ConnectionFor {
  return (record) => {
    const own = tokenForRecord(access, record, true);
    const matching = tokensForDeployment(access, record);
    // A resource counts as deleted only when the Coder at its recorded URL says so.
    const atItsURL = matching.find(({ url }) => url === record.coderURL);
    const operatorToken = matching.find((each) => each === own) ?? atItsURL ?? matching[0] ?? own;
    if ("token" in operatorToken) return connectForCleanup(operatorToken, context);
    const wanted = record.deploymentID ? `deployment ID ${record.deploymentID}` : "its URL";
    return {
      reason: "NoAccess",
      message: `No control plane in namespace ${namespace} has a token for ${wanted}`,
    };
  };
}

export interface Swept {
  leftover: Leftover;
  requeueAfterMs?: number;
}

async function sweepOne(external: ExternalResource, leftover: Leftover, input: Input): Promise<Swept> {
  const { parent, related, context } = input;
  const { uid, namespace, records } = leftover;
  const job: Job = {
    stored: loadLedger({ records }),
    mode: { type: "finalize", retryMs: RETRY_MS },
    ownerUID: uid,
    annotations: { [FORGET_ANNOTATION]: annotation(parent, FORGET_ANNOTATION) ?? "" },
    connectionFor: connectionsIn(accessIn(related, namespace), namespace, context),
    consumers: NO_PODS,
  };
  const { ledger, requeueAfterMs } = await execute(external, job, context);
  // An uninstall does not wait for what expires by itself.
  const spared = ledger.records.filter(
    ({ expiresAt, problem }) => expiresAt && problem && isDeleting(parent),
  );
  logLeftovers(context, external.noun, spared, false);
  return {
    leftover: { ...leftover, records: ledger.records.filter((record) => !spared.includes(record)) },
    requeueAfterMs,
  };
}

export async function sweep(
  externals: readonly ExternalResource[],
  leftovers: readonly Leftover[],
  input: Input,
): Promise<Swept[]> {
  const { clock, now } = input.context;
  const swept = [];
  for (let start = 0; start < leftovers.length; start += SIDE_BY_SIDE) {
    const hasTime = clock.now() - now < START_WITHIN_MS;
    const batch = leftovers.slice(start, start + SIDE_BY_SIDE).map((leftover) => {
      const external = externals.find(({ owner }) => owner.kind === leftover.kind);
      if (!external) return { leftover };
      return hasTime ? sweepOne(external, leftover, input) : { leftover, requeueAfterMs: 1000 };
    });
    swept.push(...(await Promise.all(batch)));
  }
  return swept;
}
