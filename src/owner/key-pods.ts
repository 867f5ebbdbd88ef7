// The pods of a kind whose secret value comes from the ledger. Their template changes only for a value that is applied.
import { type Deployment, envVar, hasOldPods, isRolledOut, podAnnotation } from "../kube/deployment.ts";
import { shortHash } from "../kube/names.ts";
import { isDeleting, type Manifest, type Secret } from "../kube/objects.ts";
import type { EnvVar } from "../kube/pod-schema.ts";
import { allObjects, type Groups } from "../kube/protocol.ts";
import { restate, withReplicas } from "../kube/restate.ts";
import { envFromSecret } from "../kube/workload.ts";
import type { Users } from "../ledger/adapter.ts";
import type { Progress } from "../ledger/lifecycle.ts";
import type { SecretRef } from "../ledger/record.ts";
import { readValue, renderSecret, urlKey } from "../ledger/secret.ts";

/** How a kind's container is given its value and its Coder's URL. */
export interface Wiring {
  container: string;
  valueVariable: string;
  urlVariable: string;
  checksumAnnotation: string;
}

/** The value that a pod template names. */
export interface PodKey {
  secretRef: Required<SecretRef>;
  checksum: string;
  /** Undefined while the Secret is lost. */
  url: string | undefined;
}

type FindSecret = (name: string) => Secret | undefined;

function wiredKey(
  wiring: Wiring,
  deployment: Deployment | undefined,
  secret: FindSecret,
): PodKey | undefined {
  const ref = envVar(deployment, wiring.container, wiring.valueVariable)?.valueFrom?.secretKeyRef;
  const checksum = podAnnotation(deployment, wiring.checksumAnnotation);
  if (!ref?.name || !checksum) return undefined;
  const secretRef = { name: ref.name, key: ref.key };
  return { secretRef, checksum, url: readValue(secret(ref.name), secretRef).url };
}

/** The applied value once its Secret also shows its URL, and until then what the pods have. Undefined means: leave the template alone. */
export function podKey(
  wiring: Wiring,
  { held, heldValue }: Pick<Progress, "held" | "heldValue">,
  deployment: Deployment | undefined,
  secret: FindSecret,
): PodKey | undefined {
  if (held?.secretRef && heldValue !== undefined) {
    const secretRef = { key: "", ...held.secretRef };
    const { url } = readValue(secret(secretRef.name), secretRef);
    if (url === held.coderURL) return { secretRef, checksum: shortHash(heldValue), url };
  }
  // The Go operator's pods have a literal URL, and their Secret may not have gained one yet.
  const readsURL = envVar(deployment, wiring.container, wiring.urlVariable)?.valueFrom;
  return readsURL && wiredKey(wiring, deployment, secret);
}

/** Both come from the one Secret, so a restart in mid-move never sends one Coder's value to another. */
export function keyEnv(wiring: Wiring, { secretRef: { name, key } }: PodKey): EnvVar[] {
  return [
    envFromSecret(wiring.urlVariable, name, urlKey(key)),
    envFromSecret(wiring.valueVariable, name, key),
  ];
}

/** A merge keeps what another operator wrote, and a variable cannot have both a literal value and a source. */
export function clearLiteralURL(
  wiring: Wiring,
  manifest: Manifest,
  observed: Deployment | undefined,
): Manifest {
  if (!envVar(observed, wiring.container, wiring.urlVariable)?.value) return manifest;
  const cleared = structuredClone(manifest);
  Object.assign(envVar(cleared as unknown as Deployment, wiring.container, wiring.urlVariable) ?? {}, {
    value: "",
  });
  return cleared;
}

export function podUsers(
  wiring: Wiring,
  deployment: Deployment | undefined,
  secret: FindSecret,
  graceSeconds: number,
): Users {
  const stopped = !deployment || isDeleting(deployment);
  return {
    graceSeconds,
    stopped,
    rolloutUnderWay: !stopped && hasOldPods(deployment),
    rolledOutTo: ({ secretRef }) => {
      const { value = "" } = readValue(secretRef && secret(secretRef.name), secretRef);
      return (
        !stopped &&
        podAnnotation(deployment, wiring.checksumAnnotation) === shortHash(value) &&
        isRolledOut(deployment)
      );
    },
  };
}

/** The Secret that the spec names, and each earlier one that a record or the pods still name. */
export function keySecrets(
  wiring: Wiring,
  wanted: string,
  blank: (name: string) => Manifest,
  progress: Progress,
  deployment: Deployment | undefined,
  secret: FindSecret,
): Manifest[] {
  const wired = envVar(deployment, wiring.container, wiring.valueVariable)?.valueFrom?.secretKeyRef?.name;
  const names = new Set([wanted, wired, ...progress.records.map(({ secretRef }) => secretRef?.name)]);
  return [...names].flatMap((name) => (name && renderSecret(blank(name), secret(name), progress)) || []);
}

/** Every child but the Secrets as it is, with only the number of pods changed. */
export function onlyResized(
  children: Groups,
  deployment: Deployment | undefined,
  replicas: number,
): Manifest[] {
  return allObjects(children)
    .filter(({ kind }) => kind !== "Secret")
    .map((child) => (child === deployment ? withReplicas(restate(child), replicas) : restate(child)));
}
