// CoderChatModel: a model that Coder's agents can run.
import type { Kind } from "../../src/controller/kind.ts";
import { updatableKind } from "../../src/controller/update/kind.ts";
import { AI_PROVIDER, CHAT_MODEL } from "../../src/kube/kinds.ts";
import { asObserved, listModels, type Model, routes, updateModel } from "./api.ts";
import { claimsDefault, defaultStatus } from "./default-model.ts";
import { checkShared, providerRule } from "./provider.ts";
import { parseSpec, parseStatus, resource, type Spec } from "./schema.ts";
import { desiredSettings, observedSettings } from "./settings.ts";

const updatable = updatableKind<Spec, Model>({
  resource,
  parseStatus,
  noun: "chat model",
  list: listModels,
  permission: { resourceType: "chat_model_config", inOrganization: true },
  delete: (coder, { id, organization = "" }) => coder.write({ ...routes.delete, params: [organization, id] }),
  reasons: {
    creating: "CreatingModel",
    nameInUse: "NameConflict",
    coderFailed: "CoderUnavailable",
    nameAdvice: "Delete that model in Coder.",
    role: "organization-admin",
    stillLive: "Users can still choose the model",
    immutable: "spec.organizationName",
  },
  namesRepeat: true,
  renamable: true,
  // Coder also touches a model when it moves the organization's default to it or away from it.
  enableWitness: "display_name",
  parseSpec,
  identity: (_object, { model, organizationName = "default" }) => ({ name: model, organizationName }),
  urls: () => ({}),
  uses: () => [],
  checkOptIn: async (check) => checkShared(check),
  desiredSettings,
  observedSettings,
  get: async (coder, { id, organization = "" }) =>
    asObserved(await coder.read({ ...routes.get, params: [organization, id] })),
  update: updateModel,
  ownStatus: (object, { id, organizationID }, remote, result) => ({
    modelID: id,
    organizationID,
    ...defaultStatus(object, remote, result),
  }),
});

export const chatModel: Kind = {
  ...updatable,
  related: [...updatable.related, AI_PROVIDER],
  watches(parent) {
    const { spec } = parseSpec(parent);
    const neighbours = { ...CHAT_MODEL, namespace: parent.metadata.namespace };
    return [
      ...updatable.watches(parent),
      ...(spec ? [providerRule(parent, spec)] : []),
      ...(claimsDefault(parent) ? [neighbours] : []),
    ];
  },
};
