// Metacontroller overwrites status blindly, however old its view. The CRD refuses a fence that does not rise.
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
