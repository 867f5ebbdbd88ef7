// The CAs of `spec.certs`, which the pods of dependents in this namespace inherit.
import { shortHash } from "../../../src/kube/names.ts";
import { secretText } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Spec, Status } from "../schema.ts";

/** A file that also holds a private key stays with Coder. One that has gone stays listed, so that no pod restarts. */
export function companyCAs(
  { parent, related }: SyncRequest,
  spec: Spec,
  before: Status,
): Status["companyCAs"] {
  const listed = (spec.certs?.secrets ?? []).flatMap(({ name, key }) => {
    const pem = secretText(findSecret(related, parent, name), key);
    if (pem === undefined)
      return before.companyCAs?.find((each) => each.name === name && each.key === key) ?? [];
    return pem.includes("PRIVATE KEY") ? [] : { name, key, checksum: shortHash(pem) };
  });
  return listed.length > 0 ? listed : undefined;
}
