import type { Cache } from "./cache.ts";
import { writeChildren } from "./children.ts";
import { Controller, type Slot } from "./controller.ts";
import { equal, type Fields } from "./json.ts";
import {
  type LabelSelector,
  selects,
  withController,
  withMeta,
  withoutFinalizer,
  withoutOwner,
} from "./objects.ts";
import type { ObjectGroups } from "./related.ts";
import { hasReason, type KubeObject } from "./store.ts";

const UID_LABEL = "controller-uid";

interface Claim {
  cache: Cache;
  child: KubeObject;
  adopt: boolean;
}

export class CompositeController extends Controller {
  override prepare(): Promise<void> {
    const { parentResource, childResources } = this.definition.spec;
    return this.prepareFor([parentResource], childResources, [
      "status",
      "children",
      "resyncAfterSeconds",
      "finalized",
    ]);
  }

  protected override onOrphan(child: KubeObject): void {
    for (const cache of this.parentKinds.keys()) {
      const parents = cache.resource.namespaced
        ? cache.byNamespace.get(child.metadata.namespace ?? "")
        : cache.objects;
      for (const parent of parents.values()) {
        const selector = this.#selector(parent);
        if (selector && selects(selector, child.metadata.labels)) this.enqueue(cache, parent);
      }
    }
  }

  protected override async sync(slot: Slot, seen: KubeObject): Promise<void> {
    const { process } = this;
    const { resource } = slot.cache;
    const selector = this.#selector(seen);
    if (!selector) throw new Error(".spec.selector must have either matchLabels, matchExpressions, or both");
    const claims: Claim[] = [];
    const children = this.#observe(seen, selector, claims);
    for (const claim of claims) await this.#claim(slot, seen, claim);

    const request = {
      controller: this.definition,
      parent: seen,
      children,
      related: undefined,
      finalizing: false,
    };
    const response = await this.callHook(slot, seen, request);
    if (!response) return;
    // From here on, a finalized parent is the live one.
    const parent = response.finalized
      ? await process.changeLive(resource, seen, "parent", (live) => withoutFinalizer(live, this.finalizer))
      : seen;

    const desired = (response.children ?? []).map((child: KubeObject) =>
      this.#complete(child, parent, selector),
    );
    const writes = this.childWrites(parent, children, desired);
    const childError = writes.length > 0 ? await writeChildren(process, writes) : undefined;

    const status: Fields = { ...response.status, observedGeneration: parent.metadata.generation ?? 0 };
    try {
      await process.changeLive(resource, parent, "status", (live) =>
        equal(live.status, status) ? live : { ...live, status },
      );
    } catch (error) {
      if (hasReason(error, "NotFound", "Conflict")) return;
      throw error;
    }
    if (childError) throw childError;
  }

  #selector(parent: KubeObject): LabelSelector | undefined {
    if (this.definition.spec.generateSelector)
      return { matchLabels: { "controller-uid": parent.metadata.uid! } };
    const selector = parent.spec?.selector;
    return selector?.matchLabels || selector?.matchExpressions ? selector : undefined;
  }

  /** The children to show the hook. Notes in `claims` those to adopt or release first. */
  #observe(parent: KubeObject, selector: LabelSelector, claims: Claim[]): ObjectGroups {
    const { uid, namespace, deletionTimestamp } = parent.metadata;
    const groups: ObjectGroups = {};
    for (const { cache } of this.childKinds) {
      const group: ObjectGroups[string] = (groups[cache.groupKey] = {});
      for (const [key, child] of cache.byOwner.get(uid!)) {
        if (namespace && child.metadata.namespace !== namespace) continue;
        if (selects(selector, child.metadata.labels)) group[key] = child;
        else if (!deletionTimestamp) claims.push({ cache, child, adopt: false });
      }
      if (deletionTimestamp) continue;
      for (const [key, child] of cache.orphansIn(namespace)) {
        if (child.metadata.deletionTimestamp || !selects(selector, child.metadata.labels)) continue;
        group[key] = child;
        claims.push({ cache, child, adopt: true });
      }
    }
    return groups;
  }

  async #claim(slot: Slot, parent: KubeObject, { cache, child, adopt }: Claim): Promise<void> {
    const { namespace, name, uid } = parent.metadata;
    if (adopt) {
      const { metadata } = await this.process.store.read(slot.cache.resource, namespace, name);
      if (metadata.uid !== uid || metadata.deletionTimestamp)
        throw new Error(`can't adopt: ${name} has just been deleted`);
    }
    try {
      await this.process.changeLive(cache.resource, child, "child", (live) =>
        adopt ? withController(live, parent) : withoutOwner(live, uid),
      );
    } catch (error) {
      if (adopt || !hasReason(error, "NotFound")) throw error;
    }
  }

  #complete(child: KubeObject, parent: KubeObject, selector: LabelSelector): KubeObject {
    let { labels } = child.metadata;
    if (this.definition.spec.generateSelector && labels?.[UID_LABEL] === undefined) {
      labels = { ...labels, "controller-uid": parent.metadata.uid! };
    }
    if (!selects(selector, labels)) {
      throw new Error(
        `labels on desired child ${child.kind} ${child.metadata.name} don't match parent selector`,
      );
    }
    return withMeta(child, { labels, namespace: child.metadata.namespace || parent.metadata.namespace });
  }
}
