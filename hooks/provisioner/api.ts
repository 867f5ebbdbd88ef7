// Coder's routes for provisioner keys, their daemons and their jobs.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { answers, noContent, type Operation, unquoted } from "../../src/coder/operation.ts";
import { NonEmpty, Nullable, OptionalText, Text, type Wire } from "../../src/coder/wire.ts";

const Tags = Type.Record(Text, Text);

export const Key = Type.Object({
  id: NonEmpty,
  created_at: Text,
  organization: Text,
  name: Text,
  tags: Tags,
});
export type Key = Wire<typeof Key>;

export const Daemon = Type.Object({
  id: NonEmpty,
  name: Text,
  created_at: Text,
  last_seen_at: Type.Optional(Nullable(Text)),
});
export type Daemon = Wire<typeof Daemon>;

const KeyDaemons = Type.Object({ key: Key, daemons: Nullable(Type.Array(Daemon)) });

const Job = Type.Object({ id: NonEmpty, tags: Tags, worker_id: OptionalText });
export type Job = Wire<typeof Job>;
export type JobStatus = "pending" | "running" | "canceling";

/** Coder has no paging for jobs. So many still fit in one answer; a longer queue is cut, oldest first. */
export const MAX_JOBS = 5000;
const KEYS = "/organizations/{org}/provisionerkeys";

const lookup: Operation<Key | undefined> = {
  // Coder needs a last segment and ignores it.
  ...answers("GET /provisionerkeys/self", 200, Key),
  expectedErrors: [400, 401].map((status) => ({
    status,
    message: "provisioner daemon key invalid",
    value: undefined,
  })),
};

export const routes = {
  list: answers(`GET ${KEYS}`, 200, Type.Array(Key)),
  listDaemons: answers(`GET ${KEYS}/daemons`, 200, Type.Array(KeyDaemons)),
  create: answers(`POST ${KEYS}`, 201, Type.Object({ key: NonEmpty })),
  delete: unquoted(noContent(`DELETE ${KEYS}/{name}`)),
  lookup,
  listJobs: answers("GET /organizations/{org}/provisionerjobs", 200, Nullable(Type.Array(Job))),
};

/** Coder silently drops the keys that the token may not read, so a missing key proves nothing by itself. */
export function listKeys(coder: CoderClient, organization: string): Promise<readonly Key[]> {
  return coder.read({ params: [organization], ...routes.list });
}

/** Includes the reserved keys, and daemons that stopped up to 3 minutes ago. */
export function listKeyDaemons(coder: CoderClient, organization: string) {
  return coder.read({ params: [organization], ...routes.listDaemons });
}

/** Returns the secret, which Coder shows only this once. `lookupKey` gives its ID. */
export async function createKey(
  coder: CoderClient,
  organization: string,
  { name, tags }: { name: string; tags?: Key["tags"] },
): Promise<string> {
  return (await coder.write({ ...routes.create, params: [organization], body: { name, tags } })).key;
}

export function deleteKey(coder: CoderClient, organization: string, name: string): Promise<void> {
  return coder.write({ ...routes.delete, params: [organization, name] });
}

/** The key that a secret belongs to, or undefined if Coder says there is none. Needs no token or licence. */
export async function lookupKey(coder: CoderClient, secret: string): Promise<Key | undefined> {
  // Anything else cannot be a key, and might not even be fit for a header.
  if (!/^[A-Za-z0-9]{43}$/.test(secret)) return undefined;
  return coder.read({ ...routes.lookup, credential: { header: "Coder-Provisioner-Daemon-Key", secret } });
}

export async function listJobs(
  coder: CoderClient,
  organization: string,
  status: JobStatus,
): Promise<readonly Job[]> {
  const query = `status=${encodeURIComponent(status)}&limit=${MAX_JOBS}`;
  return (await coder.read({ ...routes.listJobs, params: [organization], query })) ?? [];
}
