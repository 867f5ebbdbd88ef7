// The fourth check: a namespace gets nothing in Coder beyond what was admitted, and keeps no key once that is over.
// It reads `spec.tenants` by rules of its own, so a fault in the product's rules cannot hide.
import { excuseLateCreate } from "./limits.ts";
import {
  copiesIn,
  describe,
  isDeleting,
  isTenant,
  keyOf,
  live,
  recordsOf,
  watchesItsName,
} from "./records.ts";

export const PLATFORM = "one";
export const REVOCATION_LIMIT = "3m";
/** The limit, less the product's head start and the difference between replicas' clocks. */
const EARLIEST_CUT_MS = 3 * 60_000 - 17_000;

export const TENANTS = ["two", "three"];

/** Mostly wide enough for what the run's objects ask for. */
export function someAdmissions({ random, kinds }) {
  const entryFor = (namespace) => ({
    namespaces: [namespace],
    ...(random.chance(0.9) && { kinds: [...new Set([...kinds.map(({ kind }) => kind), "CoderAIProvider"])] }),
    ...(random.chance(0.8) && {
      organizations: random.pick([["default", "red"], ["default", "red", "blue"], ["red"]]),
    }),
    ...random.pick([{ tags: { pool: ["a"] } }, { tags: { pool: ["a", "b"] } }, { anyTags: true }]),
    allowImports: random.chance(0.4),
  });
  return TENANTS.filter(() => random.chance(0.85)).map(entryFor);
}

const TAGGED_KINDS = ["CoderProvisioner", "CoderTemplate"];
const ORGANIZATION_KINDS = [...TAGGED_KINDS, "CoderMCPServer", "CoderChatModel"];

/** The entries that allow it. `names` are all that its organization has been called. */
function admitting(plane, { kind, metadata }, names, tags = {}) {
  const pairs = Object.entries(tags);
  const hasTags = (entry) =>
    pairs.length > 0 && pairs.every(([name, value]) => entry.tags?.[name]?.includes(value));
  return (plane?.spec.tenants ?? []).filter(
    (entry) =>
      entry.namespaces.includes(metadata.namespace) &&
      (entry.kinds ?? ["CoderProvisioner"]).includes(kind) &&
      (!ORGANIZATION_KINDS.includes(kind) ||
        (entry.organizations ?? ["default"]).some((name) => names.includes(name))) &&
      (!TAGGED_KINDS.includes(kind) || entry.anyTags || hasTags(entry)),
  );
}

const organizationOf = ({ spec }) => spec.organizationName ?? spec.organization ?? "default";

export const admitsSpec = (plane, object) =>
  object.spec.key?.naming !== "Exact" &&
  admitting(plane, object, [organizationOf(object)], object.spec.tags).length > 0;

export const allowsImports = (plane, object) =>
  admitting(plane, object, [organizationOf(object)]).some(({ allowImports }) => allowImports);

const planeIn = ({ body }, name) =>
  body.related?.["CoderControlPlane.coder.com/v1alpha1"]?.[`${PLATFORM}/${name}`];

/** Whether the thing has a secret value that a tenant could copy. */
export const isRevocable = ({ kind, owner }) => Boolean(kind.pods && owner && isTenant(owner));

export class Tenancy {
  #sim;
  /** By organization ID. */
  #names = new Map();
  /** For each tenant that a request has shown withdrawn, whether the latest one did. */
  #withdrawn = new Map();

  constructor(sim) {
    this.#sim = sim;
    sim.store.onWrite(() => sim.theme === "tenants" && this.#look());
  }

  #namesOf(id) {
    return [...(this.#names.get(id) ?? [])];
  }

  #look() {
    const sim = this.#sim;
    for (const coder of sim.fakes) {
      for (const { id, name } of coder.organizations) {
        const names = this.#names.get(id) ?? this.#names.set(id, new Set()).get(id);
        names.add(id === coder.organization.id ? "default" : name);
      }
    }
    for (const entry of sim.ownership.entries.values())
      if (isRevocable(entry) && this.#isUnwanted(entry)) entry.unwantedAt ??= sim.clock.now();
  }

  /** The record under which it was made or imported, as the call that did so had it. */
  #claimOf({ write, owner }) {
    const object = write?.call.object ?? owner;
    return { object, planeName: object.spec.controlPlaneRef.name };
  }

  isWithdrawn(entry) {
    const { object, planeName } = this.#claimOf(entry);
    const recorded = recordsOf(live(this.#sim, entry.owner)).find(({ id }) => id === entry.thing.id);
    const plane = this.#sim.store.get(
      "CoderControlPlane",
      PLATFORM,
      recorded?.controlPlaneRefName ?? planeName,
    );
    const name = recorded?.organizationName ?? organizationOf(object);
    return plane !== undefined && admitting(plane, object, [name], entry.thing.tags).length === 0;
  }

  #isOnItsRecord(entry) {
    const isIts = (record) => (record.id ? record.id === entry.thing.id : keyOf(record) === entry.intent);
    return recordsOf(live(this.#sim, entry.owner)).some(isIts);
  }

  #isUnwanted(entry) {
    return !this.#isOnItsRecord(entry) || isDeleting(live(this.#sim, entry.owner)) || this.isWithdrawn(entry);
  }

  /** Cleanup may revoke what is unwanted at the limit, and sooner if its object has let go of it and no build runs on it. */
  mayRevoke(entry) {
    const sim = this.#sim;
    if (sim.clock.now() - entry.unwantedAt >= EARLIEST_CUT_MS) return true;
    const { kind, owner, thing } = entry;
    const isBusy = ({ phase, env }) =>
      phase === "terminating" && env[kind.pods.valueVariable] === thing.secret;
    if (!isRevocable(entry) || this.#isOnItsRecord(entry)) return false;
    return !kind.pods.drains || !sim.pods.list(owner.metadata.namespace).some(isBusy);
  }

  /** A write is judged by the control plane as its own request showed it, since caches lag. */
  checkChange(entry, { action, caller: { call } }) {
    const { object } = call;
    const { kind, thing } = entry;
    if (!isTenant(object) || action === "delete") return;
    const plane = planeIn(call, object.spec.controlPlaneRef.name);
    const names = this.#namesOf(kind.organizationOf?.(thing));
    if (admitting(plane, object, names, kind.thing === "key" ? thing.tags : {}).length > 0) return;
    const isDisabled = (thing.config ?? thing).enabled === false;
    if (action === "update" && isDisabled) return;
    this.#sim.violate(
      "not admitted",
      `${describe(object)} ${action}d ${kind.thing} ${entry.name}, which no entry admits`,
    );
  }

  /** Whether a request has shown the object a control plane that does not admit one of its records. */
  wasWithdrawn(uid) {
    return this.#withdrawn.has(uid);
  }

  lastSawWithdrawal(uid) {
    return this.#withdrawn.get(uid) === true;
  }

  checkAnswer(call) {
    const { object, answer } = call;
    if (!isTenant(object) || !answer.status) return;
    if (this.wasWithdrawn(object.metadata.uid)) this.#withdrawn.set(object.metadata.uid, false);
    for (const { controlPlaneRefName, organizationName, tags } of recordsOf(object)) {
      const plane = planeIn(call, controlPlaneRefName);
      if (plane && admitting(plane, object, [organizationName], tags).length === 0)
        this.#withdrawn.set(object.metadata.uid, true);
    }
    const before = recordsOf(object).map(({ id }) => id);
    for (const { id } of recordsOf({ ...object, status: answer.status })) {
      const entry = this.#sim.ownership.entries.get(id);
      if (!entry?.offeredTo || before.includes(id) || entry.owner?.metadata.uid === object.metadata.uid)
        continue;
      const names = this.#namesOf(entry.kind.organizationOf?.(entry.thing));
      const entries = admitting(planeIn(call, object.spec.controlPlaneRef.name), object, names);
      if (!entries.some(({ allowImports }) => allowImports))
        this.#sim.violate(
          "not admitted",
          `${describe(object)} imported ${entry.name}, which no entry allows`,
        );
    }
  }

  /** At rest, a key that should be gone must be on a record that says why it is not. Those reasons are judged elsewhere. */
  unrevoked() {
    const sim = this.#sim;
    for (const entry of sim.ownership.owed) {
      if (!isRevocable(entry) || !this.#isUnwanted(entry)) continue;
      const records = [...copiesIn(sim), ...recordsOf(live(sim, entry.owner))];
      const isHeldUp = (record) =>
        record.problem &&
        (record.id === entry.thing.id || keyOf(record) === entry.intent || watchesItsName(record, entry));
      if (records.some(isHeldUp)) continue;
      // As in the check of losses, an admitted tenant's unconfirmed record will yet report its attempt's second key.
      const willReport = (record) =>
        record.unconfirmed && keyOf(record) === entry.intent && record.id !== entry.thing.id;
      if (recordsOf(live(sim, entry.owner)).some(willReport) && !this.isWithdrawn(entry)) continue;
      const what = `${describe(entry.owner)} still has ${entry.name}, which should be revoked`;
      // What a late create made is on no record, and so nothing can revoke it.
      if (!excuseLateCreate(sim, entry, what)) return what;
      sim.ownership.owed.delete(entry);
    }
    return undefined;
  }
}
