import { writeChildren } from "./children.ts";
import { Controller, type Slot } from "./controller.ts";
import { equal, type Fields, mergePatch, unlessEmpty } from "./json.ts";
import { hasFinalizer, withMeta, withoutFinalizer } from "./objects.ts";
import type { ObjectGroups } from "./related.ts";
import { hasReason, type KubeObject, type Resource } from "./store.ts";

const MADE_BY = "metacontroller.k8s.io/decorator-controller";
const RESPONSE_FIELDS = ["labels", "annotations", "status", "attachments", "resyncAfterSeconds", "finalized"];

const patched = (current: Record<string, string> | undefined, patch: Fields | undefined) =>
  patch ? unlessEmpty(mergePatch(current, patch)) : current;

export class DecoratorController extends Controller {
  override prepare(): Promise<void> {
    const { resources, attachments } = this.definition.spec;
    return this.prepareFor(resources, attachments, RESPONSE_FIELDS);
  }

  protected override async sync(slot: Slot, object: KubeObject): Promise<void> {
    const attachments = this.#observe(object);
    const request = {
      controller: this.definition,
      object,
      attachments,
      related: undefined,
      finalizing: false,
    };
    const response = await this.callHook(slot, object, request);
    if (!response) throw new Error("no enabled hooks found");
    try {
      await this.#decorate(slot.cache.resource, object, response);
    } catch (error) {
      if (hasReason(error, "NotFound", "Conflict")) return;
      throw error;
    }
    const desired = (response.attachments ?? []).map((attachment: KubeObject) =>
      withMeta(attachment, {
        namespace: attachment.metadata.namespace || object.metadata.namespace,
        annotations: { ...attachment.metadata.annotations, [MADE_BY]: this.definition.metadata.name },
      }),
    );
    const error = await writeChildren(this.process, this.childWrites(object, attachments, desired));
    if (error) throw error;
  }

  #observe(object: KubeObject): ObjectGroups {
    const groups: ObjectGroups = {};
    for (const { cache } of this.childKinds) {
      const owned = [...cache.byOwner.get(object.metadata.uid!)];
      const ours = owned.filter(
        ([, { metadata }]) => metadata.annotations?.[MADE_BY] === this.definition.metadata.name,
      );
      groups[cache.groupKey] = Object.fromEntries(ours);
    }
    return groups;
  }

  /** Unlike a composite's status write, this carries the cached resourceVersion, so a stale view changes nothing. */
  async #decorate(resource: Resource, seen: KubeObject, response: Fields): Promise<void> {
    const labels = patched(seen.metadata.labels, response.labels);
    const annotations = patched(seen.metadata.annotations, response.annotations);
    const status = response.status ?? seen.status;
    const statusChanged = !equal(status, seen.status);
    const releasing = response.finalized && hasFinalizer(seen, this.finalizer);
    const same = equal(labels, seen.metadata.labels) && equal(annotations, seen.metadata.annotations);
    if (same && !statusChanged && !releasing) return;

    let object: KubeObject = { ...withMeta(seen, { labels, annotations }), status };
    if (statusChanged && resource.hasStatus) {
      const { metadata } = await this.process.write(resource, { part: "status", verb: "update", object });
      object = withMeta(object, { resourceVersion: metadata.resourceVersion });
    }
    if (releasing) object = withoutFinalizer(object, this.finalizer);
    await this.process.write(resource, { part: "parent", verb: "update", object });
  }
}
