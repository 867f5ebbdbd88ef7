import { coderObject } from "../../support/manifests.ts";
import { excuseDrift } from "../limits.ts";
import { NAMES } from "../people.ts";
import { organizationIn, refIn, targetOf } from "../planes.ts";
import { isDeleting, recordsOf } from "../records.ts";
import { aiProvider } from "./ai-provider.ts";
import { appliedEntry, markIn } from "./shared.ts";

const PROVIDER = "a1";

const pathOf = (organization, id = "") => `/organizations/${organization}/chats/models${id && `/${id}`}`;
const providerOf = (sim, { metadata }) => sim.store.get(aiProvider.kind, metadata.namespace, PROVIDER);

function createModel(coder, organization, model, display_name) {
  const provider =
    coder.providers.find(({ name }) => name === "theirs") ?? coder.person.createProvider("theirs");
  const body = { ai_provider_id: provider.id, model, display_name, context_limit: 1000 };
  coder.person.call("POST", pathOf(organization), body);
  return coder.chatModels.at(-1);
}

/** A model needs a provider, so its namespace gets one, which the run may then edit or delete like any object. */
function specIn(sim, { namespace }, organizationName, model) {
  if (!sim.kinds.includes(aiProvider)) sim.kinds = [...sim.kinds, aiProvider];
  if (!providerOf(sim, { metadata: { namespace } })) {
    const spec = {
      controlPlaneRef: refIn(sim, namespace),
      ...aiProvider.spec(sim, { namespace, name: PROVIDER }),
    };
    sim.store.apply(coderObject(aiProvider.kind, PROVIDER, spec, { namespace }));
  }
  return {
    organizationName,
    providerRef: { name: PROVIDER },
    model,
    displayName: "Model",
    contextLimit: 1000,
  };
}

/** The provider that the model should be on, if its object stands for one that is enabled. */
function usableProvider(sim, object) {
  const owner = providerOf(sim, object);
  const entry = owner && !isDeleting(owner) && appliedEntry(sim, owner);
  return entry && entry.goneAt === undefined && entry.thing.enabled && owner.status.enabled
    ? entry
    : undefined;
}

function otherDefault(sim, object) {
  const { coder, thing } = appliedEntry(sim, object);
  return coder.chatModels.find(
    (each) => each.is_default && each !== thing && each.organization_id === thing.organization_id,
  );
}

function flawOfReady(sim, object, { thing }) {
  const { spec } = object;
  const wanted = {
    model: spec.model,
    display_name: spec.displayName,
    context_limit: spec.contextLimit,
    enabled: spec.enabled,
    ai_provider_id: appliedEntry(sim, providerOf(sim, object))?.thing.id,
    ...(spec.default && spec.enabled && { is_default: true }),
  };
  const field = Object.keys(wanted).find((each) => thing[each] !== wanted[each]);
  return field && `Coder has another ${field}`;
}

export const chatModel = {
  kind: "CoderChatModel",
  prefix: "c",
  importable: true,
  staysPut: true,

  thing: "chat-model",
  things: (coder) => coder.chatModels,
  nameOf: ({ model }) => model,
  organizationOf: (model) => model.organization_id,
  markOf: (model) => markIn(model.display_name),
  fits: (coder, { model, organization_id }, { spec }) =>
    model === spec.model && organization_id === organizationIn(coder, spec.organizationName)?.id,

  remove: (coder, { organization_id, id }) => coder.person.call("DELETE", pathOf(organization_id, id)),
  imitate: (coder, { organization_id, model }, mark) => createModel(coder, organization_id, model, mark),
  squat: (coder, { metadata, spec }) =>
    createModel(coder, spec.organizationName, spec.model, `coder-k8s:${metadata.uid}`),
  tamper(sim, entry) {
    const { coder, thing } = entry;
    const acts = {
      resized: { context_limit: 1 },
      disabled: { enabled: false },
      chosen: { is_default: true },
    };
    const act = sim.random.pick(Object.keys(acts));
    coder.person.call("PATCH", pathOf(thing.organization_id, thing.id), acts[act]);
    (entry.adminActs ??= new Set()).add(act);
    return `${entry.name} is ${act}`;
  },

  spec: (sim, metadata) => ({
    ...specIn(sim, metadata, sim.random.pick(["default", "red"]), sim.random.pick(NAMES)),
    default: sim.random.chance(0.5),
  }),
  variants: { model: (sim, metadata) => specIn(sim, metadata, "default", "x") },
  edits: [
    (sim) => ({ spec: { model: `model-${sim.serial()}` } }),
    (sim) => ({ spec: { displayName: `Name ${sim.serial()}`, contextLimit: 1000 + sim.serial() } }),
    (_sim, { spec }) => ({ spec: { enabled: !spec.enabled } }),
    (_sim, { spec }) => ({ spec: { default: !spec.default } }),
  ],

  reasons: { noPlane: "ControlPlaneNotReady", coderFailed: "CoderUnavailable" },
  stalls: {
    ProviderNotReady: (sim, object) => !usableProvider(sim, object),
    ProviderInOtherCoder: (sim, object) =>
      appliedEntry(sim, providerOf(sim, object))?.coder !== targetOf(sim, object),
    DefaultConflict: (sim, object) => {
      const holder = otherDefault(sim, object);
      const siblings = sim.store.list(object.kind, object.metadata.namespace);
      return (
        holder && siblings.some((each) => each.spec.default && appliedEntry(sim, each)?.thing === holder)
      );
    },
    DefaultTaken: (sim, object) => otherDefault(sim, object) !== undefined,
    CoderRejected: (sim, { metadata }) => sim.faults.rejected.has(metadata.uid),
    DeletedExternally: (sim, object) => appliedEntry(sim, object)?.goneAt !== undefined,
    DisabledExternally: (sim, object) => {
      const entry = appliedEntry(sim, object);
      return entry?.adminActs?.has("disabled") || excuseDrift(sim, entry);
    },
    CoderDeploymentChanged: (sim, object) => appliedEntry(sim, object)?.coder !== targetOf(sim, object),
    OrganizationChanged(sim, object) {
      const named = organizationIn(targetOf(sim, object), object.spec.organizationName);
      return recordsOf(object).some(({ organizationID }) => organizationID !== named?.id);
    },
  },
  freezes: (reason) => reason.startsWith("Organization"),
  flawOfReady,
};
