// A spec must not redirect a pod's credential by overriding the settings that say where it goes.
import { type Result, stalled } from "../kube/conditions.ts";
import type { PodSettings } from "../workload/pod-schema.ts";

/** Stands for text whose value only the kubelet knows. */
const UNKNOWN = "\0";
/** Only an argument's start matters, and variables that repeat each other can double at each step. */
const MAX_EXPANSION = 256;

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

export function checkReserved(
  { extraEnv = [], extraArgs = [] }: PodSettings,
  reserved: { env: readonly string[]; flags: readonly string[] },
): Result | undefined {
  const values = new Map<string, string>();
  for (const [index, { name, value = "", valueFrom }] of extraEnv.entries()) {
    if (reserved.env.includes(name.toUpperCase())) {
      return override(`spec.extraEnv[${index}]`, `sets ${name.toUpperCase()}, which is reserved`);
    }
    // Only the last of a name is rendered, so an earlier one defines nothing.
    const overridden = extraEnv.findLastIndex((other) => other.name === name) > index;
    values.set(name, valueFrom || overridden ? UNKNOWN : expand(value, values));
  }
  for (const [index, argument] of extraArgs.entries()) {
    const [head = ""] = expand(argument, values).split("=", 1);
    const flag = /^--?(.*)/s.exec(head)?.[1];
    if (head.startsWith(UNKNOWN) || flag?.includes(UNKNOWN)) {
      return override(`spec.extraArgs[${index}]`, "could expand to a reserved flag");
    }
    if (flag !== undefined && reserved.flags.includes(flag)) {
      return override(`spec.extraArgs[${index}]`, `sets --${flag}, which is reserved`);
    }
  }
  return undefined;
}
