import { secretValue } from "../../stand-in/index.ts";
import { appliedEntry, deploymentIsTaken, flawOfPods, isForeign } from "./shared.ts";

/** The shortest wait that the schema allows, since a run lasts until each replaced key is gone. */
const ROTATION = { gracePeriodSeconds: 600, consumerWaitSeconds: 0 };

const secretOf = (sim, { metadata, spec }) => sim.store.get("Secret", metadata.namespace, spec.secretName);
const deploymentOf = ({ metadata }) => `ai-gateway-${metadata.name}`;

function createKey(coder, name) {
  coder.person.call("POST", "/ai-gateway/keys", { name });
  return coder.gatewayKeys.at(-1);
}

function flawOfReady(sim, object, entry) {
  const { gateway, rotation } = object.spec;
  if (entry.at < Number(rotation.trigger?.split("-")[0])) return "its key is older than the trigger";
  const secret = secretOf(sim, object);
  if (gateway)
    return flawOfPods(sim, object, entry, {
      secret,
      key: "key",
      deployment: deploymentOf(object),
      replicas: gateway.replicas,
    });
  return secret && secretValue(secret, "key") === entry.thing.secret
    ? undefined
    : "its Secret lacks the value";
}

const plain = (_sim, { name }) => ({ secretName: `${name}-key`, rotation: ROTATION });

export const gatewayKey = {
  kind: "CoderAIGatewayKey",
  prefix: "g",
  staysPut: true,

  thing: "gateway-key",
  things: (coder) => coder.gatewayKeys,
  nameOf: (key) => key.name,
  markOf: (key) => /-([a-z2-7]{20})$/.exec(key.name)?.[1],

  remove: (coder, { id }) => coder.person.call("DELETE", `/ai-gateway/keys/${id}`),
  imitate: (coder, { name }) => createKey(coder, name),
  // The Go operator would take a key of this name for its own.
  squat: (coder, { metadata }) => createKey(coder, `ck8s-${metadata.uid.replaceAll("-", "")}-0`),

  spec: (sim, metadata) => ({
    ...plain(sim, metadata),
    ...(sim.random.chance(0.1) && { secretName: "shared" }),
    ...(sim.random.chance(0.5) && { gateway: { replicas: 1 } }),
  }),
  variants: { gateway: plain },
  edits: [
    (sim) => ({ spec: { rotation: { trigger: `${sim.clock.now()}-${sim.serial()}` } } }),
    (sim) => ({ spec: { rotation: { intervalSeconds: 86_400 + sim.serial() } } }),
    ({ random }) => ({ spec: { gateway: { replicas: random.int(0, 2) } } }),
  ],

  pods: {
    valueVariable: "CODER_AI_GATEWAY_KEY",
    urlVariable: "CODER_URL",
    connect: (coder, value) => (coder.gatewayKeys.some(({ secret }) => secret === value) ? {} : undefined),
  },

  reasons: { noPlane: "ControlPlaneNotReady", coderFailed: "CoderUnavailable" },
  stalls: {
    KeyDeletedExternally: (sim, object) =>
      appliedEntry(sim, object)?.goneAt !== undefined ||
      sim.ownership.lastAppliedBy(object)?.isDeletedByPerson,
    SecretNotOwned: (sim, object) => isForeign(secretOf(sim, object), object),
    ChildNameInUse: (sim, object) => deploymentIsTaken(sim, object, deploymentOf(object)),
  },
  freezes: (reason) => reason === "SecretNotOwned" || reason === "ChildNameInUse",
  flawOfReady,
};
