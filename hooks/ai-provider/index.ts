import type { Provider } from "../../src/coder/types.ts";
import { configuredHook } from "../../src/configured/hook.ts";
import type { ConfiguredKind, StatusReader } from "../../src/configured/kind.ts";
import { readLedgerBy } from "../../src/configured/stored.ts";
import { AI_PROVIDER } from "../../src/kube/kinds.ts";
import { statusParser } from "../../src/kube/parse.ts";
import { resource, type Spec, Status } from "./schema.ts";
import { checkNewName, checkSeeded } from "./seeding.ts";
import { parseSpec, uses } from "./spec.ts";
import { asThing, show, wish } from "./wish.ts";

const parseStatus = statusParser(Status);

const reader: StatusReader = {
  parseStatus,
  inheritance(object) {
    const { providerID, credential } = parseStatus(object);
    // While a resend was under way, the key in Coder may be either.
    const keyID = credential?.resendAttemptTime ? undefined : credential?.keyID;
    return {
      id: providerID,
      name: object.metadata.name,
      traits: (object.spec as Partial<Spec> | undefined)?.type,
      keyIDs: keyID ? [keyID] : [],
      tokens: credential && keyID ? { apiKey: credential } : undefined,
    };
  },
};

export const aiProviders: ConfiguredKind<Spec, Provider> = {
  ...AI_PROVIDER,
  ...reader,
  readLedger: (object) => readLedgerBy(reader, object),
  adapter: {
    noun: "AI provider",
    list: async (coder) => (await coder.listProviders()).map(asThing),
    seesAll: async (coder) =>
      (await coder.can({ read: { action: "read", resourceType: "ai_provider" } })).read,
    remove: (coder, { id }) => coder.deleteProvider(id),
  },
  words: {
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
  identity: ({ metadata }, { type }) => ({ name: metadata.name, traits: type }),
  urls: ({ baseURL }) => ({ "spec.baseURL": baseURL }),
  uses,
  wish,
  checkOptIn: async ({ plane }, object) => checkSeeded(object, plane),
  checkNewName,
  show,
  get: async (coder, { id = "" }) => asThing(await coder.getProvider(id)),
  update: async (coder, { id }, body) => asThing(await coder.updateProvider(id, body)),
  ownStatus: (object, { id }, remote) => ({
    providerID: id,
    externalID: remote ? remote.settings?.external_id || undefined : parseStatus(object).externalID,
  }),
};

export const aiProvider = configuredHook(aiProviders, resource);
