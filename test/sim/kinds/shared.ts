// What several kinds' modules have in common.
import { secretValue } from "../../stand-in/index.ts";
import { targetOf } from "../planes.ts";
import { recordsOf } from "../records.ts";

export const MARK_PREFIX = "coder-k8s:";

export const markIn = (label) => (label.startsWith(MARK_PREFIX) ? label : undefined);

export const appliedEntry = (sim, object) =>
  sim.ownership.entries.get(recordsOf(object).find(({ state }) => state === "applied")?.id);

/** Something that the object has not on record stands where its own thing would. */
export function nameIsTaken(sim, kind, object) {
  const coder = targetOf(sim, object);
  const records = recordsOf(object);
  return kind
    .things(coder)
    .some((thing) => kind.fits(coder, thing, object) && !records.some(({ id }) => id === thing.id));
}

/** An orphaned Deployment has the name of the object's own. */
export function deploymentIsTaken(sim, object, name) {
  return isForeign(sim.store.get("Deployment", object.metadata.namespace, name), object);
}

export function isForeign(child, object) {
  return child !== undefined && child.metadata.ownerReferences?.[0]?.uid !== object.metadata.uid;
}

/** What keeps the Secret and every pod that is wanted from having the thing's secret value. */
export function flawOfPods(sim, object, { kind, thing }, { secret, key, deployment, replicas }) {
  if (!secret || secretValue(secret, key) !== thing.secret) return "its Secret lacks the value";
  const pods = sim.pods
    .list(object.metadata.namespace, deployment)
    .filter(({ phase }) => phase !== "terminating");
  const works = ({ phase, env }) => phase === "running" && env[kind.pods.valueVariable] === thing.secret;
  return pods.length === (replicas ?? object.spec.replicas) && pods.every(works)
    ? undefined
    : `it has ${pods.length} pods, which are not as many as are wanted or do not all run on the value`;
}
