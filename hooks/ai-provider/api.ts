// Coder's routes for AI providers.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { answers, noContent, unquoted } from "../../src/coder/operation.ts";
import { Flag, NonEmpty, Nullable, OptionalText, Text, type Wire } from "../../src/coder/wire.ts";

/** Bedrock's are the only settings so far. Both null and {} mean that there are none. */
const ProviderSettings = Type.Partial(
  Type.Object({
    _type: Text,
    _version: Type.Number(),
    region: Text,
    model: Text,
    small_fast_model: Text,
    protocol: Text,
    role_arn: Text,
    external_id: Text,
  }),
);
export type ProviderSettings = Wire<typeof ProviderSettings>;

export const Provider = Type.Object({
  id: NonEmpty,
  type: Text,
  name: Text,
  display_name: Text,
  icon: OptionalText,
  enabled: Flag,
  base_url: Text,
  api_keys: Type.Array(Type.Object({ id: NonEmpty, masked: Text })),
  settings: Type.Optional(Nullable(ProviderSettings)),
  updated_at: Text,
});
export type Provider = Wire<typeof Provider>;

interface ProviderFields {
  display_name?: string;
  icon?: string;
  enabled?: boolean;
  base_url?: string;
  settings?: ProviderSettings & { access_key?: string; access_key_secret?: string };
}

interface NewProvider extends ProviderFields {
  type: string;
  name: string;
  base_url: string;
  api_keys?: readonly string[];
}

interface ProviderUpdate extends ProviderFields {
  /** The whole wanted set: an `id` keeps a key, an `api_key` adds one, and the rest are deleted. */
  api_keys?: readonly ({ id: string } | { api_key: string })[];
}

const PROVIDER = "/ai/providers/{provider}";

export const routes = {
  list: unquoted(answers("GET /ai/providers", 200, Type.Array(Provider))),
  get: unquoted(answers(`GET ${PROVIDER}`, 200, Provider)),
  create: answers("POST /ai/providers", 201, Provider),
  update: unquoted(answers(`PATCH ${PROVIDER}`, 200, Provider)),
  delete: unquoted(noContent(`DELETE ${PROVIDER}`)),
};

export function listProviders(coder: CoderClient) {
  return coder.read(routes.list);
}

export function getProvider(coder: CoderClient, nameOrID: string) {
  return coder.read({ ...routes.get, params: [nameOrID] });
}

export function createProvider(coder: CoderClient, body: NewProvider) {
  const { api_keys = [], settings } = body;
  const secrets = [...api_keys, settings?.access_key ?? "", settings?.access_key_secret ?? ""];
  return coder.write({ ...routes.create, body, secrets });
}

export function updateProvider(coder: CoderClient, id: string, body: ProviderUpdate) {
  return coder.write({ ...routes.update, params: [id], body });
}

export function deleteProvider(coder: CoderClient, id: string) {
  return coder.write({ ...routes.delete, params: [id] });
}
