import type { Fields } from "./json.ts";
import type { MemoryStore } from "./memory-store.ts";
import { secretValue } from "./objects.ts";
import type { KubeObject } from "./store.ts";

const valueIn = (source: KubeObject | undefined, key: string): string | undefined =>
  source?.kind === "Secret" ? secretValue(source, key) : source?.data?.[key];

/** The first container's environment as of now; undefined while something that it needs is missing. */
export function readEnv(
  store: MemoryStore,
  pod: { namespace: string; name: string; uid: string; template: Fields },
): Record<string, string> | undefined {
  const [container] = pod.template.spec.containers;
  const env: Record<string, string> = {};
  for (const { secretRef, configMapRef, prefix = "" } of container.envFrom ?? []) {
    const ref = secretRef ?? configMapRef;
    const source = store.get(secretRef ? "Secret" : "ConfigMap", pod.namespace, ref.name);
    if (!source && !ref.optional) return undefined;
    for (const key in source?.data) env[prefix + key] = valueIn(source, key)!;
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const ref = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    if (ref) {
      const found = valueIn(
        store.get(valueFrom.secretKeyRef ? "Secret" : "ConfigMap", pod.namespace, ref.name),
        ref.key,
      );
      if (found !== undefined) env[name] = found;
      else if (!ref.optional) return undefined;
    } else {
      const fields: Fields = {
        "metadata.name": pod.name,
        "metadata.namespace": pod.namespace,
        "metadata.uid": pod.uid,
        "status.podIP": "10.0.0.1",
      };
      const expanded = value.replaceAll(/\$\$|\$\(([^)]*)\)/g, (text, other) =>
        text === "$$" ? "$" : (env[other] ?? text),
      );
      env[name] = fields[valueFrom?.fieldRef?.fieldPath] ?? expanded;
    }
  }
  return env;
}
