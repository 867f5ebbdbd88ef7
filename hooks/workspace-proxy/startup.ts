// Settings on which `coder wsproxy server` exits, or stops answering its probes.
import type { Result } from "../../src/kube/conditions.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import {
  about,
  checkStartup,
  DERP_ENABLE,
  listenerChecks,
  servesTLS,
} from "../../src/workload/startup/checks.ts";
import { Settings, switchOption } from "../../src/workload/startup/settings.ts";
import { hasTLS, tlsVariables } from "../../src/workload/tls.ts";
import type { Spec } from "./schema.ts";
import { PORT } from "./spec.ts";

const DERP_ONLY = switchOption("derp-only", { env: "CODER_PROXY_DERP_ONLY" });

export function checkProxyStartup(request: SyncRequest, spec: Spec): Result | undefined {
  const args = [...(spec.derpOnly ? ["--derp-only"] : []), ...(spec.extraArgs ?? [])];
  const given = mainSettings(spec);
  const container = {
    ...given,
    env: [...tlsVariables(spec), ...given.env],
    args: [`--http-address=:${PORT}`, ...args],
  };
  return checkStartup(new Settings(request, container), [
    ...listenerChecks(PORT),
    ...(hasTLS(spec) ? [servesTLS] : []),
    (settings) =>
      about(
        settings.on(DERP_ONLY) && settings.off(DERP_ENABLE),
        "turns off the relay, which is all that a proxy with derpOnly runs. Remove one of the two.",
      ),
  ]);
}
