// Coder reads its Secrets once. A checksum in the pod template restarts it when their values change, and only then.
import { canonicalJSON } from "../../../src/kube/canonical.ts";
import { type Deployment, podAnnotation } from "../../../src/kube/deployment.ts";
import { shortHash } from "../../../src/kube/names.ts";
import { annotation } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import type { Spec } from "../schema.ts";
import { type Database, DATABASE_ANNOTATION } from "./claim.ts";
import { checkDatabase } from "./environment.ts";
import { missingInputs, secretInputs } from "./inputs.ts";

export const CHECKSUM_ANNOTATION = "checksum/secrets";
// These two are on the Deployment itself, where they can change without a restart.
const HASH_ANNOTATION = "coder.com/secrets-hash";
const VERSIONS_ANNOTATION = "coder.com/secrets-versions";

export interface Restart {
  checksum: string;
  annotations: Record<string, string>;
}

function observedRestart(deployment: Deployment | undefined): Restart | undefined {
  const checksum = podAnnotation(deployment, CHECKSUM_ANNOTATION);
  const kept = [HASH_ANNOTATION, VERSIONS_ANNOTATION, DATABASE_ANNOTATION]
    .map((key) => [key, annotation(deployment, key)])
    .filter(([, value]) => value);
  return checksum ? { checksum, annotations: Object.fromEntries(kept) } : undefined;
}

/** The database annotation moves only along with the checksum, so it never speaks for pods on the earlier database. */
export function restartFor(
  request: SyncRequest,
  spec: Spec,
  deployment: Deployment | undefined,
  database: Database,
  marks: Marks,
): Restart {
  const { parent, related } = request;
  const inputs = secretInputs(spec).map(({ name = "", key }) => {
    const secret = findSecret(related, parent, name);
    const value = key === undefined ? secret && (secret.data ?? {}) : secret?.data?.[key];
    const version = [secret?.metadata.uid, secret?.metadata.resourceVersion, key].join();
    return { value: value ?? null, version };
  });
  const before = observedRestart(deployment);
  // Pods that work are not traded for pods that cannot start.
  const broken = missingInputs(request, spec).length > 0 || checkDatabase(request, spec)?.state === "Stalled";
  if (before && broken) return before;

  const { uid } = parent.metadata;
  const values = canonicalJSON(inputs.map(({ value }) => value));
  const versions = shortHash(inputs.map(({ version }) => version).join());
  const hash = marks.hash(uid, values);
  // The versions still tell when the key of the earlier hash is gone.
  const unchanged =
    before?.annotations[VERSIONS_ANNOTATION] === versions ||
    marks.matches(before?.annotations[HASH_ANNOTATION], uid, values);
  const earlierDatabase = annotation(deployment, DATABASE_ANNOTATION);
  const databaseHash = database.hash ?? earlierDatabase;
  const stays = before && unchanged && !database.differsFrom(earlierDatabase);
  return {
    checksum: stays ? before.checksum : marks.hash(uid, `${hash}${databaseHash}`),
    annotations: {
      [HASH_ANNOTATION]: hash,
      [VERSIONS_ANNOTATION]: versions,
      ...(databaseHash && { [DATABASE_ANNOTATION]: databaseHash }),
    },
  };
}
