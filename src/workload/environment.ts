// Works out the variables that a container will start with, by the kubelet's rules.
import type { ConfigMap, Container, EnvVar } from "kubernetes-types/core/v1.js";
import { CONFIG_MAPS, SECRETS } from "../kube/kinds.ts";
import { findBeside, type SyncRequest } from "../kube/protocol.ts";

export type SourceKind = "Secret" | "ConfigMap";

/** The parts of a container that configure its program. */
export type ContainerSettings = Pick<Container, "args" | "env" | "envFrom">;

export interface Variable {
  /** Undefined if only the kubelet knows it, as with the pod's IP, or if its source is missing. */
  value: string | undefined;
  /** Such as "Secret settings", for a value that the spec does not hold itself. */
  source?: string;
}

export type Environment = ReadonlyMap<string, Variable>;

/** Variables that repeat each other can double in length at each step, so longer values count as unknown. */
const MAX_EXPANSION = 16_384;
const REFERENCE = /\$\$|\$\(([^)]{0,253})\)/g;

/** A Secret or ConfigMap of the parent's namespace, if a related rule names it. */
export function findSource({ parent, related }: SyncRequest, kind: SourceKind, name = "") {
  return findBeside<Pick<ConfigMap, "data" | "binaryData">>(
    related,
    kind === "Secret" ? SECRETS : CONFIG_MAPS,
    parent,
    name,
  );
}

function valuesIn(request: SyncRequest, kind: SourceKind, name: string | undefined): Map<string, string> {
  const entries = Object.entries(findSource(request, kind, name)?.data ?? {});
  const decode = (value: string) => (kind === "Secret" ? Buffer.from(value, "base64").toString() : value);
  return new Map(entries.map(([key, value]) => [key, decode(value)]));
}

/** Calls `replace` for each `$(NAME)`. `$$` is the kubelet's escape for a dollar sign, and is left as it is. */
export function replaceReferences(text: string, replace: (name: string) => string): string {
  return text.replaceAll(REFERENCE, (match, name: string | undefined) =>
    name === undefined ? match : replace(name),
  );
}

/** A reference to a variable that is not defined stays as it was written. Undefined if the result is unknown. */
export function expand(text: string, environment: Environment): string | undefined {
  let room = MAX_EXPANSION;
  const expanded = text.replaceAll(REFERENCE, (match, name: string | undefined) => {
    if (name === undefined) return "$";
    const { value } = environment.get(name) ?? { value: match };
    room -= value?.length ?? Infinity;
    return room < 0 ? "" : (value ?? "");
  });
  return room < 0 ? undefined : expanded;
}

/** Undefined for an optional key that is missing: the kubelet then skips the variable. */
function resolveVariable(
  request: SyncRequest,
  { value = "", valueFrom }: EnvVar,
  earlier: Environment,
): Variable | undefined {
  if (!valueFrom) return { value: expand(value, earlier) };
  const ref = valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef;
  if (!ref) return { value: undefined };
  const kind = valueFrom.secretKeyRef ? "Secret" : "ConfigMap";
  const found = valuesIn(request, kind, ref.name).get(ref.key);
  return found === undefined && ref.optional ? undefined : { value: found, source: `${kind} ${ref.name}` };
}

/** `envFrom` comes first, then `env` in its order, and the last definition of a name wins. */
export function resolveEnvironment(
  request: SyncRequest,
  { env = [], envFrom = [] }: ContainerSettings,
): Environment {
  const environment = new Map<string, Variable>();
  for (const { prefix = "", secretRef, configMapRef } of envFrom) {
    const kind = secretRef ? "Secret" : "ConfigMap";
    const name = (secretRef ?? configMapRef)?.name;
    for (const [key, value] of valuesIn(request, kind, name))
      environment.set(prefix + key, { value, source: `${kind} ${name}` });
  }
  for (const definition of env) {
    const variable = resolveVariable(request, definition, environment);
    if (variable) environment.set(definition.name, variable);
  }
  return environment;
}
