// Settings on which `coder provisioner start` exits, or with which Coder cannot tell its daemons apart.
import type { Result } from "../../src/kube/conditions.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import {
  about,
  checkStartup,
  flagWithItsValue,
  PROMETHEUS_ENABLE,
  type StartupCheck,
  validSwitches,
  VERBOSE,
} from "../../src/workload/startup/checks.ts";
import { option, Settings } from "../../src/workload/startup/settings.ts";
import type { Spec } from "./schema.ts";

export const DAEMON_NAME = option("name", { env: "CODER_PROVISIONER_DAEMON_NAME" });
const TAGS = option("tag", { env: "CODER_PROVISIONERD_TAGS", short: "t" });
const ORGANIZATION = option("org", { env: "CODER_ORGANIZATION", short: "O" });
const PRE_SHARED_KEY = option("psk", { env: "CODER_PROVISIONER_DAEMON_PSK" });
const DAEMON_VERBOSE = { ...VERBOSE, env: "CODER_PROVISIONER_DAEMON_VERBOSE" };

const nothingBesideTheKey: StartupCheck = (settings) => {
  const exits = "makes a daemon that has a key exit at start.";
  return (
    about(settings.get(TAGS), `${exits} Put the tags in spec.tags.`) ??
    about(settings.get(ORGANIZATION), `${exits} Put the organization in spec.organizationName.`) ??
    about(settings.get(PRE_SHARED_KEY), `${exits} Remove it: the pool's own key takes its place.`)
  );
};

const validName: StartupCheck = (settings) =>
  about(
    settings.failing(DAEMON_NAME, (name) => name === "" || /^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/i.test(name)),
    "must be 2 to 63 letters, digits and inner hyphens.",
  );

/** Coder keeps one row for each name, so we could not tell whether a daemon still works on an old key. */
function nameOfItsOwn({ autoscaling, replicas = 1 }: Spec): StartupCheck {
  const several = (autoscaling?.maxReplicas ?? replicas) > 1;
  return (settings) =>
    about(
      settings.failing(DAEMON_NAME, (name) => name === "" || !several),
      "gives every daemon one name, and Coder would count them as one. Remove it, and each gets its pod's name.",
    );
}

export function checkDaemonStartup(request: SyncRequest, spec: Spec): Result | undefined {
  return checkStartup(new Settings(request, mainSettings(spec)), [
    flagWithItsValue,
    nothingBesideTheKey,
    validSwitches([VERBOSE, DAEMON_VERBOSE, PROMETHEUS_ENABLE]),
    validName,
    nameOfItsOwn(spec),
  ]);
}
