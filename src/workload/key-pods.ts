// The pods of a kind whose secret value comes from the ledger. Their template changes only for a value that is applied.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { shortHash } from "../kube/names.ts";
import { isDeleting, type Manifest, type Secret } from "../kube/objects.ts";
import { allObjects, findSecret, type Groups, type SyncRequest } from "../kube/protocol.ts";
import { restate, withReplicas } from "../kube/restate.ts";
import type { Progress } from "../ledger/draft.ts";
import type { Consumers } from "../ledger/input.ts";
import type { SecretRef } from "../ledger/record.ts";
import { readValue, renderSecret, urlKey } from "../ledger/secret.ts";
import {
  type Deployment,
  envVar,
  findDeployment,
  hasOldPods,
  isRolledOut,
  podAnnotation,
} from "./deployment.ts";
import { envFromSecret } from "./render.ts";

/** How a kind's container is given its value and its Coder's URL. */
export interface Wiring {
  container: string;
  valueVariable: string;
  urlVariable: string;
  checksumAnnotation: string;
  /** The data key of the URL that the pods call, if that need not be the URL at which the value was issued. */
  urlDataKey?: string;
}

/** The value that a pod template names. */
export interface PodKey {
  secretRef: Required<SecretRef>;
  checksum: string;
  /** Undefined while the Secret is lost. */
  url: string | undefined;
  /** The Secret is someone else's, and has no URL beside the value. These annotations are for the Deployment. */
  given?: { annotations: Record<string, string> };
}

/** The pods of one object and its Secrets, as the request shows them. */
export interface KeyPods {
  wiring: Wiring;
  deployment: Deployment | undefined;
  secret(name: string): Secret | undefined;
}

export function keyPods(wiring: Wiring, { parent, children }: SyncRequest, deploymentName: string): KeyPods {
  const deployment = findDeployment(children, parent, deploymentName);
  return { wiring, deployment, secret: (name) => findSecret(children, parent, name) };
}

/** Where the pod template takes its value from. */
export function wiredSecretRef({ wiring, deployment }: KeyPods) {
  return envVar(deployment, wiring.container, wiring.valueVariable)?.valueFrom?.secretKeyRef;
}

/** The applied value once its Secret also shows its URL, and until then what the pods have. Undefined if the template is to stay. */
export function podKey(pods: KeyPods, { published }: Progress): PodKey | undefined {
  const { wiring, deployment } = pods;
  const urlAt = (secretRef: SecretRef) => readValue(pods.secret(secretRef.name), secretRef).url;
  const { secretRef, coderURL: url } = published?.record ?? {};
  if (published && secretRef && urlAt(secretRef) === url)
    return { secretRef: { key: "", ...secretRef }, checksum: shortHash(published.value), url };
  // The Go operator's pods have a literal URL, and their Secret may not have gained one yet.
  const readsURL = envVar(deployment, wiring.container, wiring.urlVariable)?.valueFrom;
  const { name, key = "" } = wiredSecretRef(pods) ?? {};
  const checksum = podAnnotation(deployment, wiring.checksumAnnotation);
  return readsURL && name && checksum
    ? { secretRef: { name, key }, checksum, url: urlAt({ name, key }) }
    : undefined;
}

/** For a value of ours, both come from the one Secret, so a restart in mid-move never sends one Coder's value to another. */
export function keyEnv(wiring: Wiring, { secretRef: { name, key }, url, given }: PodKey): EnvVar[] {
  return [
    given
      ? { name: wiring.urlVariable, value: url }
      : envFromSecret(wiring.urlVariable, name, wiring.urlDataKey ?? urlKey(key)),
    envFromSecret(wiring.valueVariable, name, key),
  ];
}

export function podConsumers({ wiring, deployment, secret }: KeyPods, graceSeconds: number): Consumers {
  const stopped = !deployment || isDeleting(deployment);
  return {
    graceSeconds,
    stopped,
    rolloutUnderWay: !stopped && hasOldPods(deployment),
    anyReady: Boolean(deployment?.status?.readyReplicas),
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
  pods: KeyPods,
  wanted: string,
  blank: (name: string) => Manifest,
  progress: Progress,
): Manifest[] {
  const recorded = progress.ledger.records.map(({ secretRef }) => secretRef?.name);
  const names = new Set([wanted, wiredSecretRef(pods)?.name, ...recorded]);
  return [...names].flatMap((name) => (name && renderSecret(blank(name), pods.secret(name), progress)) || []);
}

/** Every child as it is, with only the number of pods changed. */
export function resized(children: Groups, deployment: Deployment | undefined, replicas: number): Manifest[] {
  return allObjects(children).map((child) =>
    child === deployment ? withReplicas(restate(child), replicas) : restate(child),
  );
}

/** The same, without the Secrets. */
export function onlyResized(
  children: Groups,
  deployment: Deployment | undefined,
  replicas: number,
): Manifest[] {
  return resized(children, deployment, replicas).filter(({ kind }) => kind !== "Secret");
}
