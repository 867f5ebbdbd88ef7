// A spec must not redirect a pod's credential, or hand it to another container.
import type { Container } from "kubernetes-types/core/v1.js";
import { type Result, stalled } from "../kube/conditions.ts";
import type { PodSettings } from "../workload/pod-schema.ts";
import {
  covers,
  type Located,
  located,
  mainEntry,
  TEMPLATE_FIELD,
  templateOf,
} from "../workload/pod-template.ts";

/** The variables and flags that hold a pod's credential and its Coder's URL. */
interface Reserved {
  env: readonly string[];
  flags: readonly string[];
}

/** Stands for text whose value only the kubelet knows. */
const UNKNOWN = "\0";
/** Only an argument's start matters, and variables that repeat each other can double at each step. */
const MAX_EXPANSION = 256;
/** Where Coder's image has the program. */
const PROGRAM = "/opt/coder";

/** As the kubelet does it: `$$` is a dollar sign, and a variable that we do not define may be one that it adds. */
function expand(text: string, values: ReadonlyMap<string, string>): string {
  const expanded = text.replaceAll(/\$\$|\$\(([^)]{0,253})\)/g, (_match, name: string | undefined) =>
    name === undefined ? "$" : (values.get(name) ?? UNKNOWN),
  );
  return expanded.slice(0, MAX_EXPANSION);
}

function override(field: string, complaint: string): Result {
  return stalled("ReservedSettingOverride", `${field} ${complaint}. Remove it.`);
}

function mainEnv(settings: PodSettings) {
  const [field, { env }] = mainEntry(settings);
  return [...located("spec.extraEnv", settings.extraEnv), ...located(`${field}.env`, env)];
}

/** `envFrom` needs no check, since the variables that we set win over it. */
function checkOverrides(settings: PodSettings, reserved: Reserved): Result | undefined {
  const env = mainEnv(settings);
  const lastField = new Map(env.map(([field, { name }]) => [name, field]));
  const values = new Map<string, string>();
  for (const [field, { name, value = "", valueFrom }] of env) {
    if (reserved.env.includes(name.toUpperCase()))
      return override(field, `sets ${name.toUpperCase()}, which is reserved`);
    // Only the last of a name is rendered, so an earlier one defines nothing.
    values.set(name, valueFrom || lastField.get(name) !== field ? UNKNOWN : expand(value, values));
  }
  for (const [field, argument] of located("spec.extraArgs", settings.extraArgs)) {
    const [head = ""] = expand(argument, values).split("=", 1);
    const flag = /^--?(.*)/s.exec(head)?.[1];
    if (head.startsWith(UNKNOWN) || flag?.includes(UNKNOWN))
      return override(field, "could expand to a reserved flag");
    if (flag !== undefined && reserved.flags.includes(flag))
      return override(field, `sets --${flag}, which is reserved`);
  }
  return undefined;
}

/** The commands that the kubelet runs inside a container, with its variables. */
function commandsOf([field, container]: Located<Partial<Container>>): Located<string>[] {
  const { lifecycle, livenessProbe, readinessProbe, startupProbe } = container;
  const handlers = {
    "lifecycle.postStart": lifecycle?.postStart,
    "lifecycle.preStop": lifecycle?.preStop,
    livenessProbe,
    readinessProbe,
    startupProbe,
  };
  return Object.entries(handlers).flatMap(([name, handler]) =>
    located(`${field}.${name}.exec.command`, handler?.exec?.command),
  );
}

function checkReaders(settings: PodSettings, reserved: Reserved): Result | undefined {
  const expanded = [
    ...mainEnv(settings).map(([field, { value = "" }]): Located<string> => [field, value]),
    ...located("spec.extraArgs", settings.extraArgs),
  ];
  for (const name of reserved.env.filter((each) => !each.endsWith("_URL"))) {
    const reader =
      expanded.find(([, text]) => text.replaceAll("$$", "").includes(`$(${name})`)) ??
      commandsOf(mainEntry(settings)).find(([, text]) => text.includes(name));
    if (reader) return override(reader[0], `reads ${name}, which is for Coder's own program only`);
  }
  const shared = (["shareProcessNamespace", "hostPID"] as const).find(
    (each) => templateOf(settings).spec[each],
  );
  return shared && override(`${TEMPLATE_FIELD}.${shared}`, "lets other containers read the pod's credential");
}

/** The checks of Coder's settings hold only if the main container runs Coder with our arguments. */
export function checkCommand(settings: PodSettings): Result | undefined {
  const [field, { command, args, volumeMounts }] = mainEntry(settings);
  if (command) return override(`${field}.command`, "would run something else in place of Coder");
  if (args) return override(`${field}.args`, "would replace our arguments; spec.extraArgs adds to them");
  const hiding = located(`${field}.volumeMounts`, volumeMounts).find(([, mount]) => covers([mount], PROGRAM));
  return hiding && override(hiding[0], "would hide Coder's program");
}

export function checkReserved(settings: PodSettings, reserved: Reserved): Result | undefined {
  return checkCommand(settings) ?? checkOverrides(settings, reserved) ?? checkReaders(settings, reserved);
}

/** An alias for Coder's host would send the pod's credential to an address that no Secret's owner has seen. */
export function checkHostAliases(settings: PodSettings, url: string): Result | undefined {
  const plain = (host = "") => host.toLowerCase().replace(/\.$/, "");
  const host = plain(URL.parse(url)?.hostname);
  const alias = located(`${TEMPLATE_FIELD}.hostAliases`, templateOf(settings).spec.hostAliases).find(
    ([, { hostnames = [] }]) => hostnames.map(plain).includes(host),
  );
  return alias && override(alias[0], `gives ${host}, where the pods send their credential, another address`);
}
