// Gateway keys, as the resource that a CoderAIGatewayKey owns in Coder.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { CoderError } from "../../src/coder/errors.ts";
import { answers, noContent, type Operation, unquoted } from "../../src/coder/operation.ts";
import { NonEmpty, Nullable, Text, type Wire } from "../../src/coder/wire.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { Unproven } from "../../src/ledger/failure.ts";
import type { Observed } from "../../src/ledger/input.ts";
import type { Written } from "../../src/ledger/steps.ts";
import { resource } from "./schema.ts";
import { readLedger } from "./status.ts";

const keyFields = { id: NonEmpty, name: Text, key_prefix: NonEmpty };
const Key = Type.Object({ ...keyFields, last_heartbeat_at: Type.Optional(Nullable(Text)) });
export type Key = Wire<typeof Key>;
const NewKey = Type.Object({ ...keyFields, key: Text });

export const routes = {
  list: unquoted(answers("GET /ai-gateway/keys", 200, Nullable(Type.Array(Key)))),
  create: answers("POST /ai-gateway/keys", 201, NewKey),
  delete: unquoted(noContent("DELETE /ai-gateway/keys/{id}")),
};

const asObserved = (remote: Key): Observed<Key> => ({ id: remote.id, name: remote.name, remote });

export async function listKeys(coder: CoderClient): Promise<readonly Key[]> {
  return (await coder.read(routes.list)) ?? [];
}

/** Coder lists the first characters of each value, so a value is traced to its key without being sent anywhere. */
export function keyWithValue(keys: readonly Key[], value = ""): Key | undefined {
  return /^[A-Za-z0-9]{43}$/.test(value) ? keys.find((key) => value.startsWith(key.key_prefix)) : undefined;
}

export async function createKey(coder: CoderClient, name: string): Promise<Written> {
  // Coder answers 400 to a name that is taken, where its other routes answer 409.
  const expectedErrors = [{ status: 400, message: "Key name must be unique.", value: undefined }];
  const create: Operation<Wire<typeof NewKey> | undefined> = {
    ...routes.create,
    body: { name },
    expectedErrors,
  };
  const answer = await coder.write(create);
  if (!answer) throw new CoderError({ kind: "conflict", detail: "answered", message: "The name is taken" });
  const { key: value, ...key } = answer;
  if (keyWithValue([key], value)) return { observed: asObserved(key), value };
  throw new Unproven("AnswerMismatch", "Coder's answer holds no usable key", { mayHaveLanded: true });
}

export const gatewayKeys: ExternalResource<Key> = {
  owner: resource,
  noun: "gateway key",
  reasons: {
    condition: "KeyReady",
    creating: "IssuingKey",
    nameInUse: "KeyNameInUse",
    coderFailed: "CoderUnavailable",
    nameAdvice: "Delete that key in Coder.",
    role: "owner",
  },
  permission: { resourceType: "ai_gateway_key" },
  markName: (name, mark) => `${name}-${mark}`,
  identifiesByPrefix: true,
  list: async (coder) => (await listKeys(coder)).map(asObserved),
  delete: (coder, { id }) => coder.write({ ...routes.delete, params: [id] }),
  secret: {
    async identify(coder, value) {
      const key = keyWithValue(await listKeys(coder), value);
      return key && asObserved(key);
    },
  },
  readLedger,
  fencedFields: ["killSwitchGeneration"],
};
