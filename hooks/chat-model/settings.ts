// Puts a spec and Coder's answer into one form, so that they can be compared.
import type {
  DesiredSettings,
  ObservedSettings,
  Surroundings,
  Values,
} from "../../src/controller/update/declaration.ts";
import { accessChanges } from "../../src/controller/update/group-access.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { asObserved, bodyOf, listModels, type Model, routes } from "./api.ts";
import { checkDefault, claimsDefault } from "./default-model.ts";
import { findProvider } from "./provider.ts";
import type { Spec } from "./schema.ts";

export function observedSettings(remote: Model): ObservedSettings {
  const { ai_provider_id = "", model, display_name, is_default } = remote;
  const { context_limit, compression_threshold, model_config } = remote;
  const max_output_tokens = model_config?.max_output_tokens ?? 0;
  const limits = { context_limit, compression_threshold, max_output_tokens };
  return {
    enabled: remote.enabled,
    updatedAt: remote.updated_at,
    settings: { ai_provider_id, model, display_name, is_default, ...limits },
    keys: [],
  };
}

export async function desiredSettings(
  object: KubeObject,
  spec: Spec,
  _values: Values,
  surroundings: Surroundings,
): Promise<DesiredSettings<Model>> {
  const { input, connection, organizationID = "" } = surroundings;
  const { model, maxOutputTokens, access } = spec;
  const provider = findProvider(spec, surroundings);
  // A model that cannot run must not displace a default that can.
  const claims = claimsDefault(object) && !provider.fault;
  const lost = claims ? checkDefault(input, await listModels(connection.coder, organizationID)) : undefined;
  const settings = {
    // An identifier means something only to its own provider, so the two change together.
    ...(provider.id && { ai_provider_id: provider.id, model }),
    display_name: spec.displayName ?? model,
    context_limit: spec.contextLimit,
    compression_threshold: spec.compressionThreshold ?? 70,
    ...(maxOutputTokens && { max_output_tokens: maxOutputTokens }),
  };
  return {
    enabled: spec.enabled ?? true,
    settings: { ...settings, ...(claims && !lost && { is_default: true }) },
    masks: [],
    credentialFields: () => ({}),
    needsCredential: () => false,
    unmet: provider.fault ?? lost,
    blocksCreate: provider.fault,
    ...(access && {
      accessChanges: (coder, { remote }) => accessChanges(coder, routes, remote, access.groups ?? []),
    }),
    async create(coder, display_name, organization = "") {
      const body = bodyOf({ ...settings, display_name, enabled: false });
      return asObserved(await coder.write({ ...routes.create, params: [organization], body }));
    },
  };
}
