// Puts a spec and Coder's answer into one form, so that they can be compared.
import type {
  CredentialUse,
  DesiredSettings,
  ObservedSettings,
  Values,
} from "../../src/controller/update/declaration.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Observed } from "../../src/ledger/input.ts";
import { createProvider, type Provider, type ProviderSettings } from "./api.ts";
import type { Bedrock, Spec } from "./schema.ts";

export function asObserved(provider: Provider): Observed<Provider> {
  const { id, name, type, display_name, settings } = provider;
  // Coder also lets type anthropic have Bedrock settings, and no update can take them off again.
  const immutableFields =
    settings?._type && settings._type !== type ? `${type} with ${settings._type} settings` : type;
  return { id, name, displayName: display_name, immutableFields, remote: provider };
}

function comparable(settings: ProviderSettings): ProviderSettings {
  const { region = "", protocol, model = "", small_fast_model = "", role_arn = "" } = settings;
  const given = { region, protocol: protocol || "invoke-model", model, small_fast_model, role_arn };
  return { _type: "bedrock", _version: 1, ...given };
}

export function observedSettings(provider: Provider): ObservedSettings {
  const { display_name, icon = "", base_url, settings } = provider;
  return {
    enabled: provider.enabled,
    updatedAt: provider.updated_at,
    settings: { display_name, icon, base_url, settings: comparable(settings ?? {}) },
    keys: provider.api_keys,
  };
}

/** As Coder shows a key: more of both ends, the longer it is. */
function mask(key: string): string {
  const ends = key.length >= 20 ? 4 : [5, 10].filter((length) => key.length >= length).length;
  return `${key.slice(0, ends)}...${key.slice(key.length - ends)}`;
}

function bedrockSettings({ smallFastModel, roleARN, region, protocol, model }: Bedrock): ProviderSettings {
  return comparable({ region, protocol, model, small_fast_model: smallFastModel, role_arn: roleARN });
}

function stsOrigin(region: string): string {
  return `https://sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
}

export function uses({ baseURL, apiKeySecretRef, bedrock }: Spec): CredentialUse[] {
  // An access key signs requests to Bedrock or, to assume a role, to STS. The role's session then goes to Bedrock.
  const destinations = bedrock?.roleARN ? [baseURL, stsOrigin(bedrock.region)] : [baseURL];
  const use = (slot: string, field: string, ref: Spec["apiKeySecretRef"]): CredentialUse[] =>
    ref ? [{ slot, field, name: ref.name, key: ref.key, destinations, form: "header" }] : [];
  return [
    ...use("apiKey", "spec.apiKeySecretRef", apiKeySecretRef),
    ...use("accessKeyID", "spec.bedrock.accessKey.idSecretRef", bedrock?.accessKey?.idSecretRef),
    ...use("accessKeySecret", "spec.bedrock.accessKey.secretRef", bedrock?.accessKey?.secretRef),
  ];
}

export function desiredSettings(object: KubeObject, spec: Spec, values: Values): DesiredSettings<Provider> {
  const { name } = object.metadata;
  const { type, baseURL: base_url } = spec;
  const { apiKey, accessKeyID = "", accessKeySecret = "" } = values;
  const keys = apiKey === undefined ? [] : [apiKey];
  const bedrock = spec.bedrock && bedrockSettings(spec.bedrock);
  // An empty access key clears the stored one, and one that is left out stays.
  const settings = bedrock && { ...bedrock, access_key: accessKeyID, access_key_secret: accessKeySecret };
  return {
    enabled: spec.enabled ?? true,
    settings: {
      display_name: spec.displayName?.trim() || name,
      icon: spec.icon?.trim() ?? "",
      base_url,
      ...(bedrock && { settings: bedrock }),
    },
    masks: keys.map(mask),
    credentialFields: () =>
      settings ? { base_url, settings } : { base_url, api_keys: keys.map((api_key) => ({ api_key })) },
    // URL and key travel together, so an update that lands late cannot pair one origin with another's key.
    needsCredential: (_remote, changed) => changed.includes("base_url") || changed.includes("settings"),
    async create(coder, display_name) {
      const credential = settings ? { settings } : { api_keys: keys };
      const body = { type, name, display_name, enabled: false, base_url, ...credential };
      return asObserved(await createProvider(coder, body));
    },
  };
}
