// An organization has one default model, and making one the default takes that from another. These rules keep two
// objects from taking it from each other for ever.
import type { Input } from "../../src/controller/kind.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { objectsOf } from "../../src/kube/protocol.ts";
import type { Observed } from "../../src/ledger/input.ts";
import type { Model } from "./api.ts";
import { reportsProviderFault } from "./provider.ts";
import { parseSpec, parseStatus, resource, type Status } from "./schema.ts";

export function claimsDefault(object: KubeObject): boolean {
  const { spec } = parseSpec(object);
  return spec?.default === true && spec.enabled !== false && !isDeleting(object);
}

/** Why the object must not take the default from the model that has it. */
export function checkDefault({ parent, related }: Input, models: Observed<Model>[]): Result | undefined {
  const { modelID, defaultGeneration } = parseStatus(parent);
  const holder = models.find(({ id, remote }) => remote.is_default && id !== modelID);
  if (!holder) return undefined;
  const owner = objectsOf(related, resource).find(
    ({ status }) => (status as Status | undefined)?.modelID === holder.id,
  );
  // A model that cannot run must not keep the default from one that can.
  if (owner && claimsDefault(owner) && !reportsProviderFault(owner)) {
    const message = `${owner.kind} ${owner.metadata.name} is the organization's default. Remove spec.default from one of the two.`;
    return stalled("DefaultConflict", message);
  }
  // An object in another namespace or cluster is out of sight, and may want the default too. So it is taken only once.
  if (owner || defaultGeneration !== parent.metadata.generation) return undefined;
  return stalled(
    "DefaultTaken",
    `An admin or an object elsewhere has made the model with ID ${holder.id} the default. ` +
      "To take it back, edit any field of the spec. To accept it, remove spec.default.",
  );
}

export function defaultStatus(
  object: KubeObject,
  remote: Model | undefined,
  result: Result | undefined,
): Status {
  const { isDefault, defaultGeneration } = parseStatus(object);
  // An object that has yielded to a neighbour takes the default when that neighbour lets go of it.
  const earlier = result?.reason === "DefaultConflict" ? undefined : defaultGeneration;
  return {
    isDefault: remote?.is_default ?? isDefault,
    defaultGeneration: remote?.is_default ? object.metadata.generation : earlier,
  };
}
