import type { GoStatus } from "../../src/controller/update/declaration.ts";
import { updatableKind } from "../../src/controller/update/kind.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { statusParser } from "../../src/kube/parse.ts";
import { deleteProvider, getProvider, listProviders, type Provider, updateProvider } from "./api.ts";
import { parseSpec, resource, type Spec, Status } from "./schema.ts";
import { checkNewName, checkSeeded } from "./seeding.ts";
import { asObserved, desiredSettings, observedSettings, uses } from "./settings.ts";

const parseStatus = statusParser(Status);

function goStatus(object: KubeObject): GoStatus {
  const { providerID, credential } = parseStatus(object);
  // While a resend was under way, the key in Coder may be either.
  const keyID = credential?.resendAttemptTime ? undefined : credential?.keyID;
  return {
    id: providerID,
    name: object.metadata.name,
    immutableFields: (object.spec as Partial<Spec> | undefined)?.type,
    keyIDs: keyID ? [keyID] : [],
    tokens: credential && keyID ? { apiKey: credential } : undefined,
  };
}

export const aiProvider = updatableKind<Spec, Provider>({
  resource,
  parseStatus,
  goStatus,
  noun: "AI provider",
  list: async (coder) => (await listProviders(coder)).map(asObserved),
  permission: { resourceType: "ai_provider" },
  delete: (coder, { id }) => deleteProvider(coder, id),
  reasons: {
    creating: "CreatingProvider",
    nameInUse: "NameConflict",
    coderFailed: "CoderUnavailable",
    nameAdvice:
      "Delete it in Coder, use another name, or import it with the annotation coder.com/import-id. Never import a " +
      "provider that Coder seeds from its CODER_AI_GATEWAY_* or CODER_AIBRIDGE_* settings: Coder would not start again.",
    role: "owner",
    keyChanged: "KeyChangedExternally",
    stillLive: "Coder can still send the key",
    immutable: "spec.type",
  },
  credentialsFirst: true,
  parseSpec,
  identity: ({ metadata }, { type }) => ({ name: metadata.name, immutableFields: type }),
  urls: ({ baseURL }) => ({ "spec.baseURL": baseURL }),
  uses,
  desiredSettings,
  checkOptIn: async ({ plane, parent }) => checkSeeded(parent, plane),
  checkNewName,
  observedSettings,
  get: async (coder, { id }) => asObserved(await getProvider(coder, id)),
  update: async (coder, { id }, body) => asObserved(await updateProvider(coder, id, body)),
  ownStatus: (object, { id }, remote) => ({
    providerID: id,
    externalID: remote ? remote.settings?.external_id || undefined : parseStatus(object).externalID,
  }),
});
