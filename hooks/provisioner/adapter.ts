// Provisioner keys, as the ledger sees them.
import { hash } from "node:crypto";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError, forbiddenIfNot } from "../../src/coder/errors.ts";
import type { Key, KeyDaemons } from "../../src/coder/types.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { PROVISIONER } from "../../src/kube/kinds.ts";
import { annotation, type KubeObject } from "../../src/kube/objects.ts";
import type { Adapter, Goal, Thing } from "../../src/ledger/adapter.ts";
import { organizationOf } from "../../src/ledger/evidence.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import type { CoderRoute } from "../../src/owner/routes.ts";
import type { Spec } from "./schema.ts";
import { keyName, markedKeyName, secretRefOf, tagsHash } from "./spec.ts";
import { readLedger } from "./stored-ledger.ts";

export const ROTATE_ANNOTATION = "coder.com/rotate";
const UUID = /^[0-9a-f-]{36}$/;

// One list is shared by every provisioner of its organization, so it is translated once.
const translated = new WeakMap<readonly Key[], Thing<Key>[]>();

/** A class, since an object literal with a getter is slow to make and to search, and a list can hold thousands. */
class KeyThing implements Thing<Key> {
  readonly id: string;
  readonly name: string;
  readonly organizationID: string;
  readonly remote: Key;

  constructor(key: Key) {
    this.id = key.id;
    this.name = key.name;
    this.organizationID = key.organization;
    this.remote = key;
  }

  get traits(): string {
    return tagsHash(this.remote.tags);
  }
}

const asThing = (key: Key): Thing<Key> => new KeyThing(key);

async function list(coder: CoderClient, organization = ""): Promise<Thing<Key>[]> {
  const keys = await coder.listKeys(organization);
  if (!translated.has(keys)) translated.set(keys, keys.map(asThing));
  return translated.get(keys) ?? [];
}

async function may(
  coder: CoderClient,
  action: "read" | "create" | "delete",
  organization = "",
): Promise<boolean> {
  const organizationID = UUID.test(organization) ? organization : (await coder.organization(organization)).id;
  return (await coder.can({ allowed: { action, resourceType: "provisioner_daemon", organizationID } }))
    .allowed;
}

function write<T>(coder: CoderClient, action: "create" | "delete", organizationID: string, call: Promise<T>) {
  const message = `The token may not ${action} provisioner keys in that organization`;
  return forbiddenIfNot(() => may(coder, action, organizationID), message, call);
}

/** The record's key, if Coder lists it, and the daemons on it. */
export async function withDaemons(coder: CoderClient, record: LedgerRecord): Promise<KeyDaemons | undefined> {
  const entries = await coder.listKeyDaemons(organizationOf(record) ?? "");
  return entries.find(({ key }) => key.id === record.id);
}

async function inUse(coder: CoderClient, record: LedgerRecord): Promise<boolean> {
  const listed = await withDaemons(coder, record);
  // A key that is not listed may only be hidden.
  return listed ? listed.daemons.length > 0 : !(await may(coder, "read", organizationOf(record)));
}

async function isBusy(coder: CoderClient, record: LedgerRecord): Promise<boolean> {
  const daemons = (await withDaemons(coder, record))?.daemons ?? [];
  if (daemons.length === 0) return inUse(coder, record);
  const organization = organizationOf(record) ?? "";
  // In this order, a job that is cancelled between the two reads is still seen.
  for (const status of ["running", "canceling"] as const) {
    const jobs = await attempt(coder.listJobs(organization, status));
    if (jobs instanceof CoderError) return true;
    if (jobs.some(({ worker_id }) => !worker_id || daemons.some(({ id }) => id === worker_id))) return true;
  }
  return false;
}

export const adapter: Adapter<CoderClient, Key> = {
  noun: "provisioner key",
  deletesByName: true,
  list,
  seesAll: (coder, organization) => may(coder, "read", organization),
  remove: (coder, { name, organizationID = "" }) =>
    write(coder, "delete", organizationID, coder.deleteKey(organizationID, name)),
  markName: markedKeyName,
  async identify(coder, value) {
    // Anything else cannot be a key, and might not even be fit for a header.
    const key = /^[A-Za-z0-9]{43}$/.test(value) ? await coder.lookupKey(value) : undefined;
    return key && asThing(key);
  },
  inUse,
  isBusy,
};

export const provisionerKeys: OwningKind<Key> = { ...PROVISIONER, adapter, readLedger };

export function goalFor(parent: KubeObject, spec: Spec, route: CoderRoute): Goal<CoderClient, Key> {
  const { coder } = route;
  const organizationName = spec.organizationName || "default";
  const rotate = annotation(parent, ROTATE_ANNOTATION);
  return {
    route,
    name: keyName(parent, spec),
    organizationName,
    traits: tagsHash(spec.tags),
    marked: spec.key?.naming !== "Exact",
    // Earlier releases and the Go operator gave exact names to the keys of pools that chose no naming.
    keepsName: spec.key?.naming === undefined,
    secretRef: secretRefOf(parent, spec),
    retains: spec.deletionPolicy === "Retain",
    rotation: rotate ? hash("sha256", rotate).slice(0, 16) : undefined,
    rotateAfterMs: spec.key?.rotateAfter ? durationMs(spec.key.rotateAfter) : undefined,
    async survey() {
      // Listing by name resolves it too, since each key gives its organization's ID.
      const things = await list(coder, organizationName);
      const organizationID = things[0]?.organizationID ?? (await coder.organization(organizationName)).id;
      return { organizationID, things };
    },
    create: async ({ name, organizationID = "" }) => ({
      value: await write(
        coder,
        "create",
        organizationID,
        coder.createKey(organizationID, { name, tags: spec.tags }),
      ),
    }),
  };
}
