// The URL at which a provisioner daemon or a workspace proxy calls Coder.
import { type Result, stalled } from "../../kube/conditions.ts";

/** Coder's own client drops the path of its URL, so a pod would send its credential to whatever serves the host's root. */
export function checkCoderAtRoot(url: string | undefined): Result | undefined {
  const parsed = URL.parse(url ?? "");
  if (!parsed || /^\/*$/.test(parsed.pathname)) return undefined;
  return stalled(
    "CoderUnderPath",
    `Coder's URL has the path ${parsed.pathname}, but Coder's daemons and proxies drop it and would call ` +
      `${parsed.origin} itself. Serve Coder at the root of a host, and give that URL.`,
  );
}
