// What people do in the cluster. Each action returns what it did, or nothing if it could not.
import { secretValue } from "../stand-in/index.ts";
import { coderObject, plainSecret } from "../support/manifests.ts";
import { appliedEntry } from "./kinds/shared.ts";
import { pickFrom } from "./people.ts";
import { applyPlane, refIn, renewToken, sourceOf, urlOf, URLS } from "./planes.ts";
import {
  cleanupOf,
  describe,
  isDeletePending,
  isDeleting,
  isTenant,
  keyOf,
  live,
  recordsOf,
} from "./records.ts";

const PLANE = "CoderControlPlane";
const PLANE_NAMES = ["main", "other"];

const owners = (sim) => sim.kinds.flatMap(({ kind }) => sim.store.list(kind));
const someOwner = (sim) =>
  pickFrom(
    sim,
    owners(sim).filter((object) => !isDeleting(object)),
  );
const livePlanes = (sim) => sim.store.list(PLANE).filter((plane) => !isDeleting(plane));
const anyPlane = (sim) => pickFrom(sim, livePlanes(sim));
const somePlane = (sim) =>
  pickFrom(
    sim,
    livePlanes(sim).filter(({ spec }) => spec.external),
  );
const kindOf = (sim, object) => sim.kinds.find(({ kind }) => kind === object.kind);

export function patch(sim, object, change) {
  sim.store.patch(object.kind, object.metadata.namespace, object.metadata.name, change);
  return `${describe(object)} ${JSON.stringify(change.spec ?? change.metadata ?? change)}`;
}

export function remove(sim, object, propagation = "Background") {
  sim.store.delete(object.kind, object.metadata.namespace, object.metadata.name, propagation);
  return `${describe(object)} (${propagation})`;
}

export function addOwner(sim, kind = sim.random.pick(sim.kinds)) {
  const namespace = sim.random.pick(sim.namespaces);
  const name = `${kind.prefix}${sim.random.int(1, 3)}`;
  if (sim.store.get(kind.kind, namespace, name)) return undefined;
  const specOf = kind.variants[sim.variant] ?? kind.spec;
  const spec = { controlPlaneRef: refIn(sim, namespace), ...specOf(sim, { namespace, name }) };
  if (spec.bootstrap) delete spec.controlPlaneRef;
  if (sim.random.chance(0.07)) spec.deletionPolicy = "Retain";
  return `${describe(sim.store.apply(coderObject(kind.kind, name, spec, { namespace })))} ${JSON.stringify(spec)}`;
}

/** Makes the control plane again once it has gone, and with it its namespace. */
function bringBack(sim, plane, url) {
  const { namespace, name } = plane.metadata;
  const mend = () => {
    const home = sim.store.get("Namespace", undefined, namespace);
    if (live(sim, plane) || (home && isDeleting(home))) return "not yet";
    if (!sim.store.get(PLANE, namespace, name)) applyPlane(sim, namespace, name, url);
    return undefined;
  };
  sim.breakages.push({ what: `${describe(plane)} at ${url}`, mend });
}

/** Not that of an object which is being orphaned: it is the only sign of that policy that lasts. */
function ownSecret(sim) {
  const uids = owners(sim)
    .map(({ metadata }) => metadata.uid)
    .filter((uid) => !sim.ownership.orphaning.has(uid));
  return pickFrom(
    sim,
    sim.store.list("Secret").filter(({ metadata }) => uids.includes(metadata.ownerReferences?.[0]?.uid)),
  );
}

function holdsApplied(sim, object) {
  const { secretRef } = recordsOf(object).find(({ state }) => state === "applied") ?? {};
  const secret = secretRef && sim.store.get("Secret", object.metadata.namespace, secretRef.name);
  return secret && secretValue(secret, secretRef.key) === appliedEntry(sim, object).thing.secret;
}

/** Returns false if it cannot be mended yet. */
export function mend(sim, breakage) {
  if (breakage.mend() === "not yet") return false;
  sim.breakages.splice(sim.breakages.indexOf(breakage), 1);
  return true;
}

export const IN_CLUSTER = {
  "add an object": [4, addOwner],
  "edit a spec": [
    22,
    (sim) => {
      const object = someOwner(sim);
      return object && patch(sim, object, sim.random.pick(kindOf(sim, object).edits)(sim, object));
    },
  ],
  "move to another control plane": [
    4,
    (sim) => {
      const object = someOwner(sim);
      if (!object || kindOf(sim, object).staysPut || object.spec.bootstrap) return undefined;
      const name = PLANE_NAMES.find((each) => each !== object.spec.controlPlaneRef.name);
      const { namespace = object.metadata.namespace } = object.spec.controlPlaneRef;
      if (!sim.store.get(PLANE, namespace, name) && sim.random.chance(0.9))
        applyPlane(sim, namespace, name, sim.random.pick(URLS));
      return patch(sim, object, { spec: { controlPlaneRef: { name } } });
    },
  ],
  "import a thing": [
    3,
    (sim) => {
      const object = someOwner(sim);
      const kind = object && kindOf(sim, object);
      const entry = pickFrom(
        sim,
        [...sim.ownership.entries.values()].filter(
          (each) => each.kind === kind && !each.owner && !each.offeredTo,
        ),
      );
      if (!entry || !kind.importable) return undefined;
      entry.offeredTo = object;
      return patch(sim, object, { metadata: { annotations: { "coder.com/import-id": entry.thing.id } } });
    },
  ],
  "change a credential": [
    8,
    (sim) => {
      const object = someOwner(sim);
      return object && kindOf(sim, object).changeCredential?.(sim, object);
    },
  ],
  "delete an object": [
    9,
    (sim) => {
      const object = someOwner(sim);
      return object && remove(sim, object, sim.random.chance(0.25) ? "Foreground" : "Background");
    },
  ],
  "delete an object, but not its pods": [
    4,
    (sim) => {
      // The Secret is the only sign of this policy that lasts, so an object that has just lost it is left out.
      const hasSign = (object) => kindOf(sim, object).pods && holdsApplied(sim, object);
      const object = pickFrom(
        sim,
        owners(sim).filter((each) => !isDeleting(each) && hasSign(each)),
      );
      if (object) sim.ownership.orphaning.add(object.metadata.uid);
      return object && remove(sim, object, "Orphan");
    },
  ],
  "set Retain during a deletion": [
    3,
    (sim) => {
      const object = pickFrom(sim, owners(sim).filter(isDeleting));
      return object && patch(sim, object, { spec: { deletionPolicy: "Retain" } });
    },
  ],
  "strip a finalizer": [
    5,
    (sim) => {
      const object = pickFrom(sim, owners(sim).filter(isDeleting));
      if (object && !isDeletePending(object)) sim.ownership.stripped.add(object.metadata.uid);
      return object && patch(sim, object, { metadata: { finalizers: null } });
    },
  ],
  "forget a record": [
    1.5,
    (sim) => {
      const holder = pickFrom(
        sim,
        [...owners(sim), cleanupOf(sim)].filter((each) => recordsOf(each).some(({ problem }) => problem)),
      );
      const record = recordsOf(holder).find(({ problem }) => problem);
      if (!record) return undefined;
      const handle = record.id ?? keyOf(record);
      // Only the cluster's admins can give up a tenant's key.
      if (!isTenant(holder) || !kindOf(sim, holder).pods)
        sim.ownership.forgotten.add(handle).add(keyOf(record));
      return patch(sim, holder, { metadata: { annotations: { "coder.com/forget-records": handle } } });
    },
  ],
  "delete a Secret": [
    5,
    (sim) => {
      const secret = ownSecret(sim);
      return secret && remove(sim, secret);
    },
  ],
  "spoil a Secret": [
    3,
    (sim) => {
      const secret = ownSecret(sim);
      const key = Object.keys(secret?.data ?? {}).find((each) => !each.endsWith("-url"));
      const wrong = sim.random.chance(0.5) ? null : Buffer.from(sim.random.hex(43)).toString("base64");
      return key && patch(sim, secret, { data: { [key]: wrong } });
    },
  ],
  "take a Secret's name": [
    1,
    (sim) => {
      const secret = ownSecret(sim);
      if (!secret) return undefined;
      remove(sim, secret);
      const theirs = sim.store.apply(
        plainSecret(secret.metadata.name, { note: "mine" }, secret.metadata.namespace),
      );
      sim.breakages.push({ what: describe(theirs), mend: () => live(sim, theirs) && remove(sim, theirs) });
      return describe(theirs);
    },
  ],
  "point a control plane elsewhere": [
    2,
    (sim) => {
      const plane = somePlane(sim);
      if (!plane) return undefined;
      const url = sim.random.pick(URLS.filter((each) => each !== urlOf(plane)));
      const done = patch(sim, plane, { spec: { external: { url } } });
      if (sim.random.chance(0.6)) renewToken(sim, plane);
      else sim.breakages.push({ what: `token of ${describe(plane)}`, mend: () => renewToken(sim, plane) });
      return done;
    },
  ],
  "renew a token": [
    1,
    (sim) => {
      const plane = somePlane(sim);
      return plane && renewToken(sim, plane);
    },
  ],
  "withdraw a token's consent": [
    1,
    (sim) => {
      const plane = somePlane(sim);
      const source = plane && sourceOf(sim, plane);
      if (!source) return undefined;
      sim.breakages.push({ what: `consent of ${describe(source)}`, mend: () => renewToken(sim, plane) });
      return sim.random.chance(0.3)
        ? remove(sim, source)
        : patch(sim, source, { metadata: { labels: null } });
    },
  ],
  "delete a control plane": [
    3,
    (sim) => {
      const plane = anyPlane(sim);
      if (!plane) return undefined;
      bringBack(sim, plane, sim.random.chance(0.5) ? urlOf(plane) : sim.random.pick(URLS));
      return remove(sim, plane, sim.random.chance(0.2) ? "Foreground" : "Background");
    },
  ],
  "delete a namespace": [
    2,
    (sim) => {
      const plane = anyPlane(sim);
      if (!plane) return undefined;
      bringBack(sim, plane, urlOf(plane));
      return remove(sim, sim.store.get("Namespace", undefined, plane.metadata.namespace));
    },
  ],
  "crash a pod": [
    4,
    (sim) => {
      const pod = pickFrom(sim, sim.pods.list());
      if (pod) sim.pods[sim.random.pick(["restart", "restart", "evict"])](pod);
      return pod?.name;
    },
  ],
  "stall rollouts": [
    2,
    (sim) => {
      sim.pods.stall(true);
      return "until the faults stop";
    },
  ],
  "restart a replica": [
    2,
    (sim) => {
      const index = sim.random.int(0, 1);
      sim.replicas.restart(index);
      return `number ${index}`;
    },
  ],
  mend: [
    8,
    (sim) => {
      const breakage = pickFrom(sim, sim.breakages);
      return breakage && mend(sim, breakage) ? breakage.what : undefined;
    },
  ],
};
