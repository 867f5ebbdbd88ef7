// Metacontroller overwrites an object's status with our response, even if the request was computed from an old copy.
// The fence is a counter that rises with each change of the ledger, and the CRD refuses a write in which it does not.
import { hash } from "node:crypto";
import { canonicalJSON } from "../kube/canonical.ts";
import type { Fence } from "./record.ts";

const NOTHING = "{}";

/** The fence for a response whose fenced status fields are `contents`. */
export function nextFence(observed: Fence | undefined, contents: object): Fence {
  const fence = observed ?? { revision: 0 };
  const json = canonicalJSON(contents);
  if (json === NOTHING && fence.revision === 0) return fence;
  const digest = hash("sha256", json).slice(0, 16);
  return digest === fence.digest ? fence : { revision: fence.revision + 1, digest };
}
