// What a pool asks of a control plane in another namespace.
import type { Claim } from "../../src/access/tenants.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Spec } from "./schema.ts";

const NEEDS_MARK =
  "A pool in another namespace than its control plane cannot have spec.key.naming: Exact, since only a marked key " +
  "can always be found again and revoked. Remove that field.";

export function claim(parent: KubeObject): Claim {
  const { organizationName, tags = {}, key } = parent.spec as Spec;
  return {
    organizationName: organizationName || "default",
    tags,
    unfit: key?.naming === "Exact" ? NEEDS_MARK : undefined,
  };
}
