// Release 0.1.0 kept every record in the status of the cluster's CoderCleanup, and `migrate` still puts records there.
// They pass down through specs to their tasks, and the cluster lets go of each once its task reports it stored.
import { hash } from "node:crypto";
import { Value } from "@sinclair/typebox/value";
import { Leftover } from "../../src/controller/handover.ts";
import { canonicalJSON } from "../../src/kube/canonical.ts";
import { list, text, textMap } from "../../src/kube/schema.ts";

/** Metacontroller copies a child's spec into an annotation, and annotations hold 256 KiB. */
const MAX_BYTES = 100_000;

/** Each is text, because Metacontroller merges the items of a list that have the same `name`. */
export const inheritedField = textMap(
  "Set by coder-sync: records that are moving from the cluster's CoderCleanup to their tasks, by digest.",
);
export const inheritedDigests = list("The digests in `spec.inherited` that are stored.", text("A digest."));
export type Inherited = Record<string, string>;

export function digestOf(leftover: Leftover): string {
  return hash("sha256", canonicalJSON(leftover)).slice(0, 16);
}

/** As many as one spec has room for. The others follow once these are stored. */
export function pack(leftovers: readonly Leftover[]): Inherited | undefined {
  const packed: Inherited = {};
  let bytes = 0;
  for (const leftover of leftovers) {
    if (bytes >= MAX_BYTES) break;
    bytes += (packed[digestOf(leftover)] = canonicalJSON(leftover)).length;
  }
  return bytes > 0 ? packed : undefined;
}

export function unpack(inherited: Inherited = {}): Leftover[] {
  return Object.values(inherited).map((json) => {
    const leftover: unknown = JSON.parse(json);
    Value.Assert(Leftover, leftover);
    return leftover;
  });
}
