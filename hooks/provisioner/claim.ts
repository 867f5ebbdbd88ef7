// What a pool asks of a control plane in another namespace.
import type { Claim } from "../../src/access/tenants.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Spec } from "./schema.ts";
import { organizationOf } from "./spec.ts";

const NEEDS_MARK =
  "A pool in another namespace than its control plane cannot have spec.key.naming: Exact, since only a marked key " +
  "can always be found again and revoked. Remove that field.";

export function claim(parent: KubeObject): Claim {
  const spec = parent.spec as Spec;
  const { tags = {}, key } = spec;
  // Whoever handed over a given key chose its organization and tags. The control plane's token only reads for that pool.
  if (key?.secretRef) return {};
  return {
    organizationName: organizationOf(spec),
    tags,
    unfit: key?.naming === "Exact" ? NEEDS_MARK : undefined,
  };
}
