// Provisioner keys, as the resource that a pool owns in Coder.
import { hash } from "node:crypto";
import { getOrganization } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { Connection } from "../../src/controller/connections.ts";
import { type DesiredResource, type ExternalResource, may } from "../../src/controller/external.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { PROVISIONER } from "../../src/kube/kinds.ts";
import { annotation, type KubeObject } from "../../src/kube/objects.ts";
import type { Observed } from "../../src/ledger/input.ts";
import type { ResourceRef } from "../../src/ledger/steps.ts";
import { createKey, deleteKey, type Key, listJobs, listKeyDaemons, listKeys, lookupKey } from "./api.ts";
import type { Spec } from "./schema.ts";
import { keyName, markedKeyName, organizationOf, secretRefOf, tagsHash } from "./spec.ts";
import { readLedger, writeRecords } from "./stored-ledger.ts";

export const ROTATE_ANNOTATION = "coder.com/rotate";
const permission = { resourceType: "provisioner_daemon", inOrganization: true };

function asObserved(key: Key): Observed<Key> {
  return {
    id: key.id,
    name: key.name,
    organizationID: key.organization,
    immutableFields: tagsHash(key.tags),
    remote: key,
  };
}

// All the pools of an organization share one answer, which can hold thousands of keys, so it is translated only once.
const translated = new WeakMap<readonly Key[], Observed<Key>[]>();

async function list(coder: CoderClient, organization = ""): Promise<Observed<Key>[]> {
  const keys = await listKeys(coder, organization);
  if (!translated.has(keys)) translated.set(keys, keys.map(asObserved));
  return translated.get(keys) ?? [];
}

/** The key and the daemons on it, if Coder lists that key. */
export async function withDaemons(coder: CoderClient, { id, organization = "" }: ResourceRef) {
  const entry = (await listKeyDaemons(coder, organization)).find(({ key }) => key.id === id);
  return entry && { key: entry.key, daemons: entry.daemons ?? [] };
}

/** Whether Coder lists a daemon on the key, as it does until 3 minutes after that daemon has stopped. */
export async function inUse(coder: CoderClient, ref: ResourceRef): Promise<boolean> {
  const listed = await withDaemons(coder, ref);
  // A key that is not listed may only be hidden from the token.
  return listed ? listed.daemons.length > 0 : !(await may(coder, permission, "read", ref.organization));
}

/** Whether a daemon on the key may be in the middle of a job. */
export async function isBusy(coder: CoderClient, ref: ResourceRef): Promise<boolean> {
  const daemons = (await withDaemons(coder, ref))?.daemons ?? [];
  if (daemons.length === 0) return inUse(coder, ref);
  // In this order, a job that is cancelled between the two reads is still seen.
  for (const status of ["running", "canceling"] as const) {
    const jobs = await attempt(listJobs(coder, ref.organization ?? "", status));
    if (jobs instanceof CoderError) return true;
    if (jobs.some(({ worker_id }) => !worker_id || daemons.some(({ id }) => id === worker_id))) return true;
  }
  return false;
}

export const provisionerKeys: ExternalResource<Key> = {
  owner: PROVISIONER,
  noun: "provisioner key",
  reasons: {
    condition: "ProvisionerKeyReady",
    creating: "CreatingKey",
    nameInUse: "KeyNameInUse",
    coderFailed: "ProvisionerKeyFailed",
    nameAdvice: "Choose another spec.key.name, or set spec.key.naming: Unique.",
    role: "organization-template-admin or above",
  },
  permission,
  markName: markedKeyName,
  deletesByName: true,
  list,
  async survey(coder, name = "") {
    // Each key gives its organization's ID, so a list by the organization's name mostly saves the lookup.
    const listed = await list(coder, name);
    return { organizationID: listed[0]?.organizationID ?? (await getOrganization(coder, name)).id, listed };
  },
  delete: (coder, { name, organization = "" }) => deleteKey(coder, organization, name),
  secret: {
    async identify(coder, value) {
      const key = await lookupKey(coder, value);
      return key && asObserved(key);
    },
    inUse,
    isBusy,
  },
  readLedger,
  writeRecords,
};

export function desiredKey(parent: KubeObject, spec: Spec, place: Connection): DesiredResource {
  const rotate = annotation(parent, ROTATE_ANNOTATION);
  return {
    place,
    name: keyName(parent, spec),
    organizationName: organizationOf(spec),
    immutableFields: tagsHash(spec.tags),
    tags: spec.tags ?? {},
    marked: spec.key?.naming !== "Exact",
    // Release 0.1.0 and the Go operator gave exact names to the keys of pools that chose no naming.
    keepsName: spec.key?.naming === undefined,
    secretRef: secretRefOf(parent, spec),
    retains: spec.deletionPolicy === "Retain",
    rotation: rotate ? hash("sha256", rotate).slice(0, 16) : undefined,
    rotateAfterMs: spec.key?.rotateAfter ? durationMs(spec.key.rotateAfter) : undefined,
    create: async ({ name, organizationID = "" }) => ({
      value: await createKey(place.coder, organizationID, { name, tags: spec.tags }),
    }),
  };
}
