import { isDeepStrictEqual } from "node:util";
import { secretValue } from "../../stand-in/index.ts";
import { runDaemon } from "../../support/daemon.ts";
import { NAMES } from "../people.ts";
import { organizationIn, planeOf, targetOf, urlOf } from "../planes.ts";
import { someAutoscaling } from "../queue.ts";
import { isTenant, recordsOf } from "../records.ts";
import { deploymentIsTaken, flawOfPods, isForeign } from "./shared.ts";

const ROTATE = "coder.com/rotate";
const ROTATE_AFTER = "10m";
export const ROTATE_AFTER_MS = 10 * 60_000;
const VALUE = "CODER_PROVISIONER_DAEMON_KEY";
const EXACT = { naming: "Exact" };
const ORGANIZATIONS = ["default", "red", "blue"];
/** These children take no part in the ledger. */
const NO_RIGHTS = { rbac: { workspacePerms: false }, serviceAccount: { disableCreate: true } };

const secretOf = (sim, { metadata, spec }) =>
  sim.store.get("Secret", metadata.namespace, spec.key.secretName ?? `${metadata.name}-provisioner-key`);

function flawOfReady(sim, object, entry, applied) {
  const { thing, marked, at } = entry;
  const { metadata, spec } = object;
  const name = isTenant(object) ? `${metadata.namespace}.${spec.key.name}` : spec.key.name;
  if (thing.name !== (marked ? `${name}-${marked}` : name)) return "its key has another name";
  // With no naming in the spec, a key that was made under Exact keeps its name.
  const naming = spec.key.naming ?? entry.write.call.object.spec.key.naming;
  if (Boolean(marked) !== (naming !== "Exact")) return "its key has the other naming";
  if (!isDeepStrictEqual({ ...thing.tags }, { ...spec.tags })) return "its key has other tags";
  if (applied.organizationName !== spec.organizationName || applied.organizationID !== thing.organization)
    return "its key is in another organization";
  if (at < Number(metadata.annotations?.[ROTATE]?.split("/")[0]))
    return "its key is older than the request to rotate";
  if (spec.key.rotateAfter && sim.clock.now() - at > ROTATE_AFTER_MS)
    return "its key is older than rotateAfter";
  const key = spec.key.secretKey ?? "key";
  return flawOfPods(sim, object, entry, {
    secret: secretOf(sim, object),
    key,
    deployment: `provisioner-${metadata.name}`,
    replicas: spec.autoscaling && sim.queue.wantedPods(object, entry),
  });
}

/** A Secret completes only an open intent: not one that was forgotten, or that an earlier key has answered. */
function isSettledOtherwise({ ownership }, object, id) {
  const { intent } = ownership.entries.get(id);
  const answersIt = (entry) =>
    entry.intent === intent && entry.thing.id !== id && ownership.everStored(object, entry.thing.id);
  return ownership.forgotten.has(intent) || [...ownership.entries.values()].some(answersIt);
}

function nameIsTaken(sim, object) {
  const coder = targetOf(sim, object);
  const records = recordsOf(object);
  const intent = records.find(({ state }) => state === "intended");
  const organization = intent?.organizationID ?? organizationIn(coder, object.spec.organizationName)?.id;
  // A key whose value reached the Secret needs no person, unless the URL that this value may go to has been left.
  const dataKey = object.spec.key.secretKey ?? "key";
  const [stored, url] = [dataKey, `${dataKey}-url`].map((key) =>
    secretValue(secretOf(sim, object) ?? {}, key),
  );
  const heals = ({ id, secret }) =>
    secret === stored && url === urlOf(planeOf(sim, object)) && !isSettledOtherwise(sim, object, id);
  const blocks = ({ id, name }) =>
    object.spec.key.naming !== "Exact"
      ? sim.ownership.entries.get(id).imitates
      : name === object.spec.key.name;
  return coder.keys.some(
    (key) =>
      key.organization === organization &&
      blocks(key) &&
      !heals(key) &&
      !records.some(({ id }) => id === key.id),
  );
}

const hasNoDeployment = (sim, object) =>
  deploymentIsTaken(sim, object, `provisioner-${object.metadata.name}`);

const swept = (naming) => () => ({
  organizationName: "default",
  key: { name: "x", naming },
  replicas: 1,
  terminationGracePeriodSeconds: 5,
  ...NO_RIGHTS,
});

export const provisioner = {
  kind: "CoderProvisioner",
  prefix: "p",

  // Its things, as the fake Coder keeps them.
  thing: "key",
  things: (coder) => coder.keys,
  nameOf: (key) => key.name,
  organizationOf: (key) => key.organization,
  markOf: (key) => /-([a-z2-7]{20})$/.exec(key.name)?.[1],

  // What a person can do to them.
  remove: (coder, key) => coder.person.deleteKey(key),
  imitate: (coder, { name, organization, tags }) => coder.person.createKey(name, { organization, tags }),
  squat: (coder, { spec }, name = spec.key.name) =>
    coder.person.createKey(name, { organization: spec.organizationName, tags: spec.tags }),

  // A new spec, those of the sweep, and the patches that a person makes. The sweep's rotation is the first of them.
  spec: ({ random, theme }) => ({
    organizationName: random.pick(["default", "default", "red"]),
    key: {
      name: random.pick(NAMES),
      ...(theme !== "tenants" && random.pick([{}, { naming: "Unique" }, EXACT, EXACT])),
      ...(theme === "schedule" && { rotateAfter: ROTATE_AFTER }),
    },
    ...(theme === "tenants" && { tags: { pool: "a" } }),
    ...(theme === "autoscaling" && { autoscaling: someAutoscaling(random) }),
    replicas: random.pick([1, 1, 1, 2]),
    // Half of the autoscaled pools get the default, which is long enough for them to shrink under load.
    ...((theme !== "autoscaling" || random.chance(0.5)) && {
      terminationGracePeriodSeconds: random.pick([5, 20, 45]),
    }),
    ...(random.chance(0.9) && NO_RIGHTS),
  }),
  variants: { "key-Exact": swept("Exact"), "key-Unique": swept("Unique") },
  edits: [
    (sim) => ({ metadata: { annotations: { [ROTATE]: `${sim.clock.now()}/${sim.serial()}` } } }),
    ({ random }) => ({ spec: { tags: random.pick([null, { pool: "a" }, { pool: "b" }]) } }),
    ({ random }) => ({ spec: { key: { name: random.pick(NAMES) } } }),
    ({ random }) => ({ spec: { organizationName: random.pick(ORGANIZATIONS) } }),
    ({ random }) =>
      random.pick([
        { spec: { key: { naming: random.pick(["Exact", "Unique", null]) } } },
        { spec: { key: { secretName: random.pick([null, "shared"]) } } },
        { spec: { key: { secretKey: random.pick([null, "other"]) } } },
        { spec: { replicas: random.int(0, 2) } },
        { spec: { terminationGracePeriodSeconds: random.pick([5, 45]) } },
        { spec: { key: { rotateAfter: ROTATE_AFTER } } },
      ]),
  ],

  pods: {
    valueVariable: VALUE,
    urlVariable: "CODER_URL",
    drains: true,
    /** Returns how to build and to stop, or nothing if Coder turns the pod away. */
    connect: runDaemon,
  },

  // Its words for the stalls that all kinds share, and a test of the truth for each stall of its own.
  reasons: { noPlane: "ControlPlaneUnavailable", coderFailed: "ProvisionerKeyFailed" },
  stalls: {
    KeyNameInUse: nameIsTaken,
    // A pool cannot see someone else's Deployment, and takes two minutes to conclude that its own is not written.
    NoReplicasReady: hasNoDeployment,
    ChildNotApplied: hasNoDeployment,
    KeySecretNotOwned: (sim, object) => isForeign(secretOf(sim, object), object),
  },
  /** Whether this stall stops every call to Coder. */
  freezes: (reason) => reason === "KeySecretNotOwned",
  flawOfReady,
};
