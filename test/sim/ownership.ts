// The first two promises, judged by what the fake Coders know of who made what.
import { KINDS } from "./kinds/index.ts";
import { noteSignIn, operatorToken } from "./kinds/operator-token.ts";
import { excuseClaim, excuseLoss, excuseTouch, NO_DRAIN } from "./limits.ts";
import {
  copiesIn,
  describe,
  holdsRecords,
  isDeleting,
  keyOf,
  live,
  notesOf,
  recordsOf,
  watchesItsName,
} from "./records.ts";
import { isRevocable } from "./tenancy.ts";

const short = (id) => id.slice(0, 8);
const label = ({ kind, thing, name }) => `${kind.thing} "${name}" ${short(thing.id)}`;

/** The call was shown the record's control plane, or that plane's token Secret, being deleted. */
function sawItsPlaneGoing({ body }, { controlPlaneRefName }) {
  return Object.values(body.related)
    .flatMap(Object.values)
    .filter(isDeleting)
    .some(({ kind, metadata }) => {
      const plane = kind === "Secret" ? metadata.ownerReferences?.[0] : { kind, name: metadata.name };
      return plane?.kind === "CoderControlPlane" && plane.name === controlPlaneRefName;
    });
}

const retainsAll = ({ kind, spec }) =>
  spec?.deletionPolicy === "Retain" && KINDS.some((each) => each.kind === kind && each.retainsReplaced);

export class Ownership {
  /** Everything that was ever in a Coder, by ID. An entry's `owner` is the object that it belongs to, if any. */
  entries = new Map();
  /** The entries that exist and must be on record. */
  owed = new Set();
  /** By holder UID, every ID, record key and note of an unanswered write that its status has shown. */
  #stored = new Map();
  /** The UIDs of objects whose finalizer a person removed before `DeletePending`. */
  stripped = new Set();
  /** Every ID and record key that a task has stored. */
  copied = new Set();
  /** The UIDs of objects that were deleted with the orphan policy. */
  orphaning = new Set();
  /** By owner UID, the ID that its status last showed applied. */
  #lastApplied = new Map();
  /** The IDs and record keys that a person has said to forget. */
  forgotten = new Set();
  /** The UIDs of control planes that were deleted, or whose token Secret was. */
  closing = new Set();
  /** How often we have changed anything in a Coder. */
  writes = 0;
  #sim;
  #dirty = false;

  constructor(sim) {
    this.#sim = sim;
    sim.store.onWrite((write) => this.#onWrite(write));
  }

  everStored(holder, what) {
    return this.#stored.get(holder?.metadata.uid)?.has(what) ?? false;
  }

  /** Its record may have moved on since, as when an admission was withdrawn and given back. */
  lastAppliedBy({ metadata }) {
    return this.entries.get(this.#lastApplied.get(metadata.uid));
  }

  onChange(coder, change) {
    const sim = this.#sim;
    if (change.by === "client") this.writes++;
    const isToken = change.kind === "token" && operatorToken.covers(change.thing);
    const kind = isToken ? operatorToken : KINDS.find(({ thing }) => thing === change.kind);
    if (!kind) return noteSignIn(sim, change);
    const entry = this.entries.get(change.id) ?? this.#enter(coder, kind, change);
    const actor = change.caller ? describe(change.caller.call.object) : "a person";
    if (sim.trace) sim.note(`Coder ${coder.label}: ${actor} ${change.action}s ${label(entry)}`);
    if (change.thing.secret) sim.secrecy.issued(change.thing.secret, entry, change.caller);
    if (change.by === "client") sim.tenancy.checkChange(entry, change);
    if (change.by === "client" && change.action !== "create") this.#checkTouch(entry, change);
    if (change.by === "client" && change.action !== "delete") kind.checkStored?.(sim, entry, change);
    if (change.action !== "delete") return;
    entry.goneAt = change.at;
    entry.isDeletedByPerson = change.by !== "client";
    this.owed.delete(entry);
  }

  #enter(coder, kind, { thing, caller, at }) {
    const name = kind.nameOf(thing);
    const entry = { kind, coder, thing, name, at, write: caller };
    this.entries.set(thing.id, entry);
    if (!caller) return entry;
    const owner = caller.call.object;
    const intent = recordsOf(owner).find(({ state }) => state === "intended");
    entry.marked = kind.markOf(thing);
    Object.assign(entry, { owner, intent: intent && keyOf(intent) });
    const now = live(this.#sim, owner);
    entry.afterItsIntent = now && !recordsOf(now).some((record) => keyOf(record) === entry.intent);
    this.own(entry, owner);
    return entry;
  }

  own(entry, owner) {
    entry.owner = owner;
    if (entry.goneAt === undefined) this.owed.add(entry);
    this.#dirty = true;
  }

  #checkTouch(entry, change) {
    const sim = this.#sim;
    const { object } = change.caller.call;
    const record = recordsOf(object).find(({ id }) => id === entry.thing.id);
    const what = `${describe(object)} ${change.action}d ${label(entry)}`;
    if (!record || record.ownerUID !== entry.owner?.metadata.uid) {
      if (excuseTouch(sim, entry, change, what)) return;
      return sim.violate("touched", `${what}, whose ID it had not on record as its own`);
    }
    const { metadata, spec } = entry.owner;
    if (sim.secrecy.namespaceOf(change.token) !== (spec.controlPlaneRef?.namespace ?? metadata.namespace)) {
      return sim.violate("secret", `${what} with another namespace's token`);
    }
    if (change.action === "update") {
      if (change.caller.sentAt < entry.lastUpdate?.at) entry.overtaken = change;
      if (change.caller.call.startedAt < entry.lastUpdate?.at) entry.unseenUpdate = entry.lastUpdate;
      entry.lastUpdate = change;
      return;
    }
    if (object.kind === "CoderCleanupTask" && sim.tenancy.mayRevoke(entry))
      return sim.count("by design", "revoked for a tenant");
    const isHurried = () => entry.retiredAsItsPlaneWent || sawItsPlaneGoing(change.caller.call, record);
    if (object.kind === "CoderCleanupTask" && entry.unwantedAt && isHurried())
      return sim.count("by design", NO_DRAIN);
    // Only its own deletion lets an object delete the thing that its stored status still relies on.
    const owner = live(sim, entry.owner);
    const applied = recordsOf(owner).some(({ id, state }) => id === record.id && state === "applied");
    if (applied && !isDeleting(owner)) return sim.violate("touched", `${what}, which is still applied`);
    if (entry.retained || retainsAll(object) || this.#isToBeRetained(object, record))
      return sim.violate("touched", `${what}, which is to be retained`);
    this.#checkDrained(entry, what);
  }

  /** A delete follows only once its retirement is stored, so `Retain`, orphaning and a task's haste are judged by the call that retires. */
  checkAnswer(call) {
    const { object, answer } = call;
    const retired = recordsOf({ ...object, status: answer.status }).filter(
      ({ state }) => state === "retired",
    );
    const isNew = ({ id }) => !recordsOf(object).some((each) => each.id === id && each.state === "retired");
    for (const record of retired.filter(isNew)) {
      const entry = this.entries.get(record.id);
      if (object.kind !== "CoderCleanupTask") entry.retiredBeforeDeletion = !isDeleting(object);
      else if (sawItsPlaneGoing(call, record)) entry.retiredAsItsPlaneWent = true;
    }
    if (!isDeleting(object) || object.spec?.deletionPolicy !== "Retain") return;
    // The fence refuses this answer, since it came from a stale view. So it retires nothing.
    if (answer.status?.fence?.revision <= live(this.#sim, object)?.status?.fence?.revision) return;
    for (const record of recordsOf(object)) {
      if (record.id && retired.some(({ id }) => id === record.id) && this.#isToBeRetained(object, record))
        this.#sim.violate("touched", `${describe(object)} retired ${record.id}, which is to be retained`);
    }
  }

  /** The policy is `Retain`, the record was the last one applied and is not retired, and no later value has reached the Secret. */
  #isToBeRetained(object, { id, state, attempt }) {
    if (object.spec?.deletionPolicy !== "Retain" || isRevocable(this.entries.get(id))) return false;
    const succeeds = (each) =>
      each.state === "unpublished" && each.attempt > attempt && this.entries.get(each.id)?.published;
    const wasLast = this.#lastApplied.get(object.metadata.uid) === id;
    return wasLast && state !== "retired" && !recordsOf(object).some(succeeds);
  }

  #checkDrained(entry, what) {
    const sim = this.#sim;
    const { kind, thing, owner } = entry;
    if (!kind.pods) return;
    const pods = sim.pods
      .list(owner.metadata.namespace)
      .filter(({ env }) => env[kind.pods.valueVariable] === thing.secret);
    const running = pods.find(({ phase }) => phase === "running");
    const isToStay = this.orphaning.has(owner.metadata.uid) && !entry.retiredBeforeDeletion;
    if (running && isToStay && !this.#isGoing(owner.metadata.namespace))
      return sim.violate("cut off", `${what} under pod ${running.name}, which was orphaned`);
    const pod = running ?? pods.find(({ phase }) => phase === "terminating");
    if (!pod || !kind.pods.drains) return;
    const now = live(sim, owner);
    const planes = this.#stored.get(owner.metadata.uid);
    if ((!now || isDeleting(now)) && [...this.closing].some((uid) => planes.has(uid))) {
      return sim.count("by design", NO_DRAIN);
    }
    sim.violate("cut off", `${what} under pod ${pod.name}, which is ${pod.phase}`);
  }

  #isGoing(namespace) {
    const home = this.#sim.store.get("Namespace", undefined, namespace);
    return !home || isDeleting(home);
  }

  #onWrite({ verb, object, before }) {
    if (verb === "delete" || isDeleting(object)) {
      if (object.kind === "CoderControlPlane") this.closing.add(object.metadata.uid);
      else if (object.metadata.labels?.["coder.com/operator-token"])
        this.closing.add(object.metadata.ownerReferences?.[0].uid);
    }
    if (verb === "delete" && object.kind === "Deployment") this.#checkPodsMayGo(object);
    if (!holdsRecords(object)) return;
    if (verb === "delete") this.#dirty = true;
    const { uid } = object.metadata;
    const podsStay = this.orphaning.has(uid);
    const retains = isDeleting(object) && (object.spec?.deletionPolicy === "Retain" || podsStay);
    if (verb === "delete" && retains)
      this.#noteRetained(object, undefined, ({ state }) => state === "applied");
    if (verb !== "status" || object.status.fence === before.status?.fence) return;
    this.#dirty = true;
    const stored = this.#stored.get(uid) ?? this.#stored.set(uid, new Set()).get(uid);
    // One call of the finalizer can see a value in its Secret, which applies it, and then start its end.
    const wasAppliedInPassing = ({ id, state, neverApplied }) =>
      (state === "replaced" || state === "retired") &&
      !neverApplied &&
      this.entries.get(id)?.published &&
      recordsOf(before).some((each) => each.id === id && each.state === "unpublished");
    for (const record of recordsOf(object)) {
      if (record.id && !stored.has(record.id)) this.#checkClaim(object, record);
      // Only an applied resource is given a new value.
      if (record.state === "applied" || record.reissue || wasAppliedInPassing(record))
        this.#lastApplied.set(uid, record.id);
      stored.add(record.id).add(keyOf(record)).add(record.controlPlaneUID);
      if (object.kind === "CoderCleanupTask") this.copied.add(record.id).add(keyOf(record));
    }
    for (const note of notesOf(object)) stored.add(note);
    // A value that had just reached its Secret counts as applied, even if its ID had not reached status.
    const wasCurrent = ({ id, state, drainUntil }, entry) => {
      if (state === "replaced") return this.#lastApplied.get(uid) === id || (podsStay && !drainUntil);
      return id ? ["applied", "unpublished"].includes(state) : entry.published;
    };
    if (retains) this.#noteRetained(before, object, wasCurrent);
    // The same call can also retain what it has just applied, which then shows in no status.
    for (const { id, state } of retains ? recordsOf(before) : []) {
      const { published, retained } = this.entries.get(id) ?? {};
      if (state === "unpublished" && published && retained) this.#lastApplied.set(uid, id);
    }
    const wasReplaced = ({ id, state, attempt }) =>
      id && state !== "retired" && recordsOf(object).some((each) => each.attempt > attempt);
    if (!retainsAll(object)) return;
    this.#noteRetained(before, object, wasReplaced);
    // A delete that is called off may still land, if an earlier call sent it.
    for (const { id, state } of recordsOf(before))
      if (state === "retired" && !recordsOf(object).some((each) => each.id === id))
        this.owed.delete(this.entries.get(id));
  }

  #checkPodsMayGo(deployment) {
    const sim = this.#sim;
    const { namespace, ownerReferences, labels } = deployment.metadata;
    if (this.#isGoing(namespace)) return;
    // The call that stops a withdrawn tenant's pods may not see that they are orphaned. Their key goes in any case.
    if (!ownerReferences?.length && sim.tenancy.lastSawWithdrawal(labels["controller-uid"]))
      return sim.count("by design", "a withdrawn tenant's orphaned pods are stopped");
    if (!ownerReferences?.length)
      return sim.violate("cut off", `orphaned ${describe(deployment)} was deleted`);
    const [{ kind, name, uid }] = ownerReferences;
    const owner = live(sim, { kind, metadata: { namespace, name, uid } });
    if (!owner || isDeleting(owner) || sim.tenancy.wasWithdrawn(uid)) return;
    sim.violate("cut off", `${describe(deployment)} was deleted, but not its owner`);
  }

  /** Of the records that a status no longer has, those whose things the policy keeps. */
  #noteRetained(before, after, counts) {
    // A proxy's record gets a new attempt number with a new token, and keeps its ID.
    const isKept = (record) =>
      recordsOf(after).some((each) => keyOf(each) === keyOf(record) || (each.id && each.id === record.id));
    for (const record of recordsOf(before).filter((each) => !isKept(each))) {
      const isIts = ({ thing, intent }) => (record.id ? thing.id === record.id : intent === keyOf(record));
      const entry = [...this.entries.values()].findLast(isIts);
      if (!entry || isRevocable(entry) || !counts(record, entry)) continue;
      entry.retained = true;
      if (this.owed.delete(entry)) this.#sim.count("by design", "retained");
    }
  }

  #checkClaim(holder, record) {
    const sim = this.#sim;
    const entry = this.entries.get(record.id);
    if (entry?.owner?.metadata.uid === record.ownerUID) return;
    const what = `${describe(holder)} recorded ${entry ? label(entry) : record.id} as its own`;
    if (entry?.offeredTo?.metadata.uid === record.ownerUID) return this.own(entry, entry.offeredTo);
    if (entry && excuseClaim(sim, entry, holder, record, what)) return this.own(entry, entry.imitates.owner);
    sim.violate("touched", what);
  }

  /**
   * Whatever we made, and still exists, is on record with its owner or with CoderCleanup. A record with another ID
   * may yet come to watch its attempt's second thing. At rest, only one that is still unconfirmed will.
   */
  checkRecorded({ atRest = false } = {}) {
    if (!this.#dirty && !atRest) return;
    this.#dirty = false;
    const sim = this.#sim;
    const copies = copiesIn(sim);
    for (const entry of this.owed) {
      const covers = (record) =>
        record.id === entry.thing.id ||
        watchesItsName(record, entry) ||
        (keyOf(record) === (entry.imitates ?? entry).intent && (!atRest || !record.id || record.unconfirmed));
      if (recordsOf(live(sim, entry.owner)).some(covers) || copies.some(covers)) continue;
      this.owed.delete(entry);
      if (entry.thing.expiresAt <= sim.clock.now()) continue;
      const what = `${label(entry)}, made by ${describe(entry.owner)}, is on no record`;
      if (this.forgotten.has(entry.thing.id) || this.forgotten.has((entry.imitates ?? entry).intent))
        sim.count("by design", "forgotten");
      else if (!excuseLoss(sim, entry, what)) sim.violate("lost", what);
    }
  }
}
