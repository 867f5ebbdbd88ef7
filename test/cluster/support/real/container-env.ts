// A container's variables and command line, by the kubelet's rules.
import type { KubeObject } from "../../../stand-in/store.ts";
import type { Env } from "../sandbox.ts";

/** The kubelet waits, and starts no container, while something that the pod needs does not exist. */
export class MissingInput extends Error {}

/** The decoded values of a Secret or ConfigMap in the pod's namespace, or undefined if there is none. */
export type ReadValues = (kind: "Secret" | "ConfigMap", name: string) => Promise<Env | undefined>;

/** Replaces `$(NAME)` once, if NAME is known. `$$` stands for one `$`. */
export function expand(text: string, env: Env): string {
  return text.replaceAll(/\$\$|\$\(([^)]*)\)/g, (match, name) =>
    match === "$$" ? "$" : Object.hasOwn(env, name) ? env[name]! : match,
  );
}

async function valueFrom(source, pod: KubeObject, read: ReadValues): Promise<string | undefined> {
  if (source.fieldRef) return source.fieldRef.fieldPath.split(".").reduce((part, key) => part[key], pod);
  const { name, key, optional } = source.secretKeyRef ?? source.configMapKeyRef;
  const value = (await read(source.secretKeyRef ? "Secret" : "ConfigMap", name))?.[key];
  if (value === undefined && !optional) throw new MissingInput(`${name} has no key ${key}`);
  return value;
}

/** `envFrom` comes first. Each variable can then refer only to those before it. */
export async function containerEnv(pod: KubeObject, container, read: ReadValues): Promise<Env> {
  const env: Env = {};
  for (const { secretRef, configMapRef, prefix = "" } of container.envFrom ?? []) {
    const { name, optional } = secretRef ?? configMapRef;
    const values = await read(secretRef ? "Secret" : "ConfigMap", name);
    if (!values && !optional) throw new MissingInput(`${name} does not exist`);
    for (const [key, value] of Object.entries(values ?? {})) env[prefix + key] = value;
  }
  for (const variable of container.env ?? []) {
    const value = variable.valueFrom
      ? await valueFrom(variable.valueFrom, pod, read)
      : expand(variable.value ?? "", env);
    if (value !== undefined) env[variable.name] = value;
  }
  return env;
}

const ENTRYPOINT = ["/opt/coder", "server"];

/** For a container of Coder's image. */
export function commandLine({ command = ENTRYPOINT, args = [] }, env: Env): string[] {
  return [...command, ...args].map((word) => expand(word, env));
}
