// Metacontroller merges a container's variables by name, so a list that we render may have each name only once.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { replaceReferences } from "./environment.ts";

/**
 * The last definition of a name wins, as it does for the kubelet. An earlier definition that another variable refers
 * to is kept under a name of its own, so that every value expands as it would in the list as given.
 */
export function uniqueEnv(env: readonly EnvVar[]): EnvVar[] {
  const lastIndex = new Map(env.map(({ name }, index) => [name, index]));
  if (lastIndex.size === env.length) return [...env];
  const renderedNames = new Map<string, string>();
  const referenced = new Set<string>();
  const renamed = env.map((variable, index) => {
    const value =
      variable.value &&
      replaceReferences(variable.value, (name) => {
        const target = renderedNames.get(name) ?? name;
        referenced.add(target);
        return `$(${target})`;
      });
    const overridden = lastIndex.get(variable.name) !== index;
    const name = overridden ? `EARLIER_${index}_${variable.name}` : variable.name;
    renderedNames.set(variable.name, name);
    return { overridden, variable: { ...variable, name, value } };
  });
  return renamed
    .filter(({ overridden, variable }) => !overridden || referenced.has(variable.name))
    .map(({ variable }) => variable);
}
