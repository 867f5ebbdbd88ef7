// Deletes what an object left behind, by the same rules as the object would have.
import { type Access, tokenForRecord } from "../../../src/access/binding.ts";
import {
  connectForCleanup,
  type ConnectionFor,
  tokensForDeployment,
} from "../../../src/controller/connections.ts";
import { execute, type Job } from "../../../src/controller/executor.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { ReconcileContext } from "../../../src/controller/hook.ts";
import type { Input } from "../../../src/controller/kind.ts";
import { loadLedger } from "../../../src/controller/stored-ledger.ts";
import { isDeleting } from "../../../src/kube/objects.ts";
import { FORGET_ANNOTATION } from "../../../src/ledger/annotations.ts";
import type { Consumers } from "../../../src/ledger/input.ts";
import { describeRecord, type Problem, type StoredRecord } from "../../../src/ledger/record.ts";
import { forgottenIn } from "../forget.ts";
import type { TaskSpec } from "./schema.ts";

const RETRY_MS = 60_000;

/** The Deployment went with its owner. A pod may still be finishing, for as long as its record says. */
const NO_PODS: Consumers = {
  stopped: true,
  graceSeconds: 0,
  rolloutUnderWay: false,
  rolledOutTo: () => false,
};

/** Longer than any revocation limit. */
const ENDLESS_GRACE_SECONDS = 365 * 24 * 3600;

/**
 * A tenant can drop a record, orphan its pods or strip its finalizer. If its object saw the pods stop, the record has
 * that countdown. Otherwise the task starts an endless one, and waits until no daemon is on the key, or for the limit.
 */
const TENANT_PODS: Consumers = {
  ...NO_PODS,
  graceSeconds: ENDLESS_GRACE_SECONDS,
  signalIsUnseen: ({ drainUntil }) => drainUntil === undefined,
  mayReturn: true,
};

function connectionsIn(access: Access, namespace: string, context: ReconcileContext): ConnectionFor {
  return (record) => {
    // A control plane that has stopped admitting a tenant still ends what it made for it.
    const working = tokenForRecord(access, record, false);
    if ("token" in working) return connectForCleanup(working, context);
    const own = tokenForRecord(access, record, true);
    const matching = tokensForDeployment(access, record);
    // A resource counts as deleted only when the Coder at its recorded URL says so.
    const atItsURL = matching.find(({ url }) => url === record.coderURL);
    const operatorToken = matching.find((each) => each === own) ?? atItsURL ?? matching[0] ?? own;
    if ("token" in operatorToken) return connectForCleanup(operatorToken, context);
    const wanted = record.deploymentID ? `deployment ID ${record.deploymentID}` : "its URL";
    const admitting = access.tenant === undefined ? "" : ` that admits ${access.tenant}`;
    return {
      reason: "NoAccess",
      message: `No control plane in namespace ${namespace}${admitting} has a token for ${wanted}`,
    };
  };
}

export interface Sweep {
  external: ExternalResource;
  spec: TaskSpec;
  access: Access;
  records: StoredRecord[];
  /** The resource goes now, even if a build is running on it. */
  isOverdue: (record: StoredRecord) => boolean;
  /** Why nothing may be sent to Coder. */
  problem: Problem | undefined;
}

export async function sweep(wanted: Sweep, input: Input) {
  const { external, spec, access, records, isOverdue, problem } = wanted;
  const { parent, context } = input;
  const job: Job = {
    stored: loadLedger({ records }),
    mode: { type: "finalize", retryMs: RETRY_MS, skipsDrain: isOverdue },
    ownerUID: spec.owner.uid,
    annotations: { [FORGET_ANNOTATION]: forgottenIn(input, spec.forget) },
    connectionFor: problem ? () => problem : connectionsIn(access, spec.controlPlaneNamespace, context),
    consumers: spec.revokes && external.secret?.inUse ? TENANT_PODS : NO_PODS,
  };
  const { ledger, requeueAfterMs } = await execute(external, job, context);
  // An uninstall does not wait for what expires by itself.
  const spared = ledger.records.filter(
    ({ expiresAt, problem }) => expiresAt && problem && isDeleting(parent),
  );
  for (const record of spared)
    context.record({ type: "leftover", message: `left to expire: ${describeRecord(external.noun, record)}` });
  return { left: ledger.records.filter((record) => !spared.includes(record)), requeueAfterMs };
}
