import { coderObject } from "../support/manifests.ts";
import { ADMINS, keyRef, ORIGIN } from "./common/stage.ts";

const aimedAt = (baseURL, apiKeySecretRef) => ({ baseURL, apiKeySecretRef });

export const subject = {
  kind: "CoderAIProvider",
  plural: "coderaiproviders",
  path: "/ai/providers",
  idField: "providerID",
  conflict: "NameConflict",
  keyChanged: "KeyChangedExternally",
  aimedAt,
  manifest: (spec = {}, metadata = {}) =>
    coderObject(
      "CoderAIProvider",
      "it",
      {
        controlPlaneRef: { name: "main" },
        type: "openai",
        displayName: "It",
        ...aimedAt(ORIGIN, keyRef),
        ...spec,
      },
      metadata,
    ),
  things: (coder) => coder.providers,
  view: ({ enabled, display_name, base_url, api_keys }) => ({
    enabled,
    label: display_name,
    url: base_url,
    value: api_keys.map(({ secret }) => secret).join(),
  }),
  edit: (coder, provider, fields) => coder.person.editProvider(provider, fields),
  makeByHand: (coder, fields = {}, name = "it") =>
    coder.person.createProvider(name, { api_keys: [ADMINS], ...fields }),
  deleteByHand: (coder, provider) => coder.person.deleteProvider(provider),
  tampering: (api_key) => ({ api_keys: [{ api_key }] }),
  asApplied: (value) => ({ display_name: "It", base_url: ORIGIN, api_keys: [value] }),
  goStatus: ({ id, api_keys }, token) => ({
    providerID: id,
    appliedGeneration: 1,
    enabled: true,
    credential: { ...token, keyID: api_keys[0].id },
  }),
};
