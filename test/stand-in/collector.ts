import type { Clock } from "../../src/coder/clock.ts";
import { Groups, hasFinalizer, withoutFinalizer, withoutOwner } from "./objects.ts";
import type { KubeObject, Propagation } from "./store.ts";

export const FOREGROUND = "foregroundDeletion";
export const ORPHAN = "orphan";

interface Writer {
  replace(object: KubeObject): void;
  delete(object: KubeObject, propagation?: Propagation): void;
}

/** The garbage collector and the namespace controller. Each object waits its own delay, so order varies. */
export class Collector {
  readonly #live = new Map<string, KubeObject>();
  readonly #byOwner = new Groups<KubeObject>();
  readonly #byNamespace = new Groups<KubeObject>();
  readonly #terminating = new Map<string, string>();
  readonly #held = new Set<string>();
  readonly #due = new Set<string>();
  readonly #writer: Writer;
  readonly #clock: Clock;
  readonly #delay: (object: KubeObject) => number;

  constructor(writer: Writer, clock: Clock, delay: (object: KubeObject) => number) {
    this.#writer = writer;
    this.#clock = clock;
    this.#delay = delay;
  }

  /** Says whether an object has dependents that are not stored, as a Deployment has its pods. */
  hold(uid: string, held: boolean): void {
    if (held) this.#held.add(uid);
    else if (this.#held.delete(uid)) this.#reviewIfDeleting(uid);
  }

  observe(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const { uid = "", namespace, name, ownerReferences, deletionTimestamp } = (after ?? before)!.metadata;
    if (!after || before?.metadata.ownerReferences !== ownerReferences) {
      for (const owner of before?.metadata.ownerReferences ?? []) {
        this.#byOwner.delete(owner.uid, uid);
        this.#reviewIfDeleting(owner.uid);
      }
    }
    if (!after) return this.#forget(before!);
    this.#live.set(uid, after);
    if (namespace) this.#byNamespace.set(namespace, uid, after);
    for (const owner of ownerReferences ?? []) {
      this.#byOwner.set(owner.uid, uid, after);
      if (this.#wantsDependentsGone(owner.uid)) this.#review(uid);
    }
    if (!deletionTimestamp) return;
    if (after.kind === "Namespace") this.#terminating.set(name, uid);
    if (after.kind === "Namespace" || hasFinalizer(after, FOREGROUND) || hasFinalizer(after, ORPHAN))
      this.#review(uid);
  }

  #forget({ kind, metadata: { uid = "", namespace, name } }: KubeObject): void {
    this.#live.delete(uid);
    for (const dependent of this.#byOwner.get(uid).keys()) this.#review(dependent);
    if (kind === "Namespace") this.#terminating.delete(name);
    if (!namespace) return;
    this.#byNamespace.delete(namespace, uid);
    this.#reviewIfDeleting(this.#terminating.get(namespace) ?? "");
  }

  #wantsDependentsGone(uid: string): boolean {
    const owner = this.#live.get(uid);
    return !owner || (owner.metadata.deletionTimestamp !== undefined && hasFinalizer(owner, FOREGROUND));
  }

  #reviewIfDeleting(uid: string): void {
    if (this.#live.get(uid)?.metadata.deletionTimestamp) this.#review(uid);
  }

  #review(uid: string): void {
    if (this.#due.has(uid)) return;
    this.#due.add(uid);
    this.#clock.after(this.#delay(this.#live.get(uid)!), () => {
      this.#due.delete(uid);
      const object = this.#live.get(uid);
      if (object?.metadata.deletionTimestamp) this.#finish(object);
      else if (object) this.#collect(object);
    });
  }

  #collect(object: KubeObject): void {
    const { uid = "", namespace = "", ownerReferences = [] } = object.metadata;
    if (this.#terminating.has(namespace)) return this.#writer.delete(object, "Background");
    const leaving = ownerReferences.filter((owner) => this.#wantsDependentsGone(owner.uid));
    if (leaving.length === 0) return;
    if (leaving.length < ownerReferences.length) {
      return this.#writer.replace(leaving.reduce((rest, owner) => withoutOwner(rest, owner.uid), object));
    }
    const awaited = leaving.some((owner) => this.#live.has(owner.uid));
    const hasDependents = this.#held.has(uid) || this.#byOwner.get(uid).size > 0;
    this.#writer.delete(object, awaited && hasDependents ? "Foreground" : "Background");
  }

  #finish(object: KubeObject): void {
    const { uid = "", name } = object.metadata;
    const dependents = [...this.#byOwner.get(uid).values()];
    if (hasFinalizer(object, ORPHAN)) {
      for (const dependent of dependents) this.#writer.replace(withoutOwner(dependent, uid));
      this.#writer.replace(withoutFinalizer(object, ORPHAN));
    } else if (hasFinalizer(object, FOREGROUND)) {
      this.#reviewLive(dependents);
      const blocked = dependents.some(({ metadata }) =>
        metadata.ownerReferences?.some((owner) => owner.uid === uid && owner.blockOwnerDeletion),
      );
      if (!blocked && !this.#held.has(uid)) this.#writer.replace(withoutFinalizer(object, FOREGROUND));
    } else if (object.kind === "Namespace") {
      const contents = this.#byNamespace.get(name);
      this.#reviewLive(contents.values());
      if (contents.size === 0) this.#writer.replace({ ...object, spec: {} });
    }
  }

  #reviewLive(objects: Iterable<KubeObject>): void {
    for (const { metadata } of objects) if (!metadata.deletionTimestamp) this.#review(metadata.uid!);
  }
}
