// Coder's routes for chat models.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { answers, noContent } from "../../src/coder/operation.ts";
import { Flag, NonEmpty, Nullable, OptionalText, Text, type Wire } from "../../src/coder/wire.ts";
import type { Fields } from "../../src/controller/update/declaration.ts";
import { accessRoutes } from "../../src/controller/update/group-access.ts";
import type { Observed } from "../../src/ledger/input.ts";

const Model = Type.Object({
  id: NonEmpty,
  organization_id: Text,
  ai_provider_id: OptionalText,
  model: Text,
  display_name: Text,
  enabled: Flag,
  is_default: Flag,
  context_limit: Type.Number(),
  compression_threshold: Type.Number(),
  model_config: Type.Optional(Nullable(Type.Object({ max_output_tokens: Type.Optional(Type.Number()) }))),
  updated_at: Text,
});
export type Model = Wire<typeof Model>;

const MODELS = "/organizations/{org}/chats/models";

export const routes = {
  list: answers(`GET ${MODELS}`, 200, Type.Object({ models: Nullable(Type.Array(Model)) })),
  get: answers(`GET ${MODELS}/{id}`, 200, Model),
  create: answers(`POST ${MODELS}`, 201, Model),
  update: answers(`PATCH ${MODELS}/{id}`, 200, Model),
  delete: noContent(`DELETE ${MODELS}/{id}`),
  ...accessRoutes(`${MODELS}/{id}`),
};

export function asObserved(remote: Model): Observed<Model> {
  const { id, model, organization_id, display_name, enabled } = remote;
  return { id, name: model, organizationID: organization_id, displayName: display_name, enabled, remote };
}

/** Coder silently drops the models that the token may not read. */
export async function listModels(coder: CoderClient, organization = ""): Promise<Observed<Model>[]> {
  const { models } = await coder.read({ ...routes.list, params: [organization] });
  return (models ?? []).map(asObserved);
}

/** Coder replaces `model_config` whole, so what an admin has set there is sent back with our one field. */
export function bodyOf({ max_output_tokens, ...fields }: Fields, current?: Model): Fields {
  if (max_output_tokens === undefined) return fields;
  return { ...fields, model_config: { ...current?.model_config, max_output_tokens } };
}

export async function updateModel(coder: CoderClient, { remote }: Observed<Model>, fields: Fields) {
  const params = [remote.organization_id, remote.id];
  const answer = await attempt(coder.write({ ...routes.update, params, body: bodyOf(fields, remote) }));
  if (!(answer instanceof CoderError)) return asObserved(answer);
  if (answer.kind !== "conflict") throw answer;
  // Models have no name that could be taken. This conflict is a race for the default, and a repeat settles it.
  throw new CoderError({ kind: "unknown", detail: "answered", message: answer.message });
}
