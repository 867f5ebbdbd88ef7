import { configured, secretRefOf, storeCredential } from "./configured.ts";
import { markIn, nameIsTaken } from "./shared.ts";

const shared = configured({
  urlField: "baseURL",
  view: ({ base_url, api_keys, display_name, enabled }) => ({
    url: base_url,
    value: api_keys[0]?.secret,
    label: display_name,
    enabled,
  }),
  edit: (coder, provider, fields) => coder.person.editProvider(provider, fields),
  clearedKey: { api_keys: [{ api_key: "the key of an admin" }] },
  keyChanged: "KeyChangedExternally",
});

const spec = (sim, metadata) => ({
  type: "openai",
  baseURL: storeCredential(sim, metadata),
  displayName: "Provider",
  apiKeySecretRef: secretRefOf(metadata),
});

export const aiProvider = {
  ...shared,
  kind: "CoderAIProvider",
  prefix: "a",

  thing: "provider",
  things: (coder) => coder.providers,
  nameOf: (provider) => provider.name,
  markOf: (provider) => markIn(provider.display_name),
  fits: (_coder, provider, { metadata }) => provider.name === metadata.name,

  remove: (coder, provider) => coder.person.deleteProvider(provider),
  imitate: (coder, { name }, mark) => coder.person.createProvider(name, { display_name: mark }),
  squat: (coder, { metadata }) =>
    coder.person.createProvider(metadata.name, { display_name: `coder-k8s:${metadata.uid}` }),

  spec,
  variants: { provider: spec },
  stalls: { ...shared.stalls, NameConflict: (sim, object) => nameIsTaken(sim, aiProvider, object) },
};
