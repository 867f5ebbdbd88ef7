// Judges a spec, its ConfigMaps and its Secrets, and works out the version that they ask for.
import { hash } from "node:crypto";
import type { Input } from "../../src/controller/kind.ts";
import { readCredentials } from "../../src/controller/update/credentials.ts";
import { canonicalJSON } from "../../src/kube/canonical.ts";
import type { Result } from "../../src/kube/conditions.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { CONFIG_MAPS } from "../../src/kube/kinds.ts";
import { annotation, type KubeObject } from "../../src/kube/objects.ts";
import { specParser } from "../../src/kube/parse.ts";
import { findBeside } from "../../src/kube/protocol.ts";
import { MAX_NAME_LENGTH, NAME, Spec } from "./schema.ts";
import { digestOf, type Files, type FindConfigMap, gatherSource } from "./source.ts";
import { type Default, defaultsFor, type VariableValue } from "./variables.ts";

export const REIMPORT_ANNOTATION = "coder.com/reimport";
const MINUTE_MS = 60_000;

export function templateName(spec: Spec, object: KubeObject): string {
  return spec.name ?? object.metadata.name;
}

export function organizationName(spec: Partial<Spec> | undefined): string {
  return spec?.organizationName ?? "default";
}

/** The rules that a schema cannot state. */
function* flawsOf(spec: Spec, object: KubeObject): Generator<string> {
  const name = templateName(spec, object);
  if (name.length > MAX_NAME_LENGTH || !new RegExp(NAME).test(name))
    yield `spec.name: is required, since a template's name has at most ${MAX_NAME_LENGTH} letters, digits and single hyphens`;
  if (name === "new" || name === "create")
    yield `spec.name: cannot be ${name}, which Coder keeps for its own pages`;
  if (Buffer.byteLength(spec.displayName ?? "") > 64)
    yield "spec.displayName: is over Coder's limit of 64 bytes";
  for (const field of ["failureTTL", "timeTilDormant"] as const) {
    const ms = durationMs(spec.scheduling?.[field] ?? "");
    if (ms > 0 && ms < MINUTE_MS) yield `spec.scheduling.${field}: must be 0s, or at least 1m`;
  }
  const variables = spec.variables ?? [];
  for (const [index, variable] of variables.entries()) {
    if ((variable.value === undefined) === (variable.secretKeyRef === undefined))
      yield `spec.variables[${index}]: needs exactly one of value and secretKeyRef`;
    if (variables.findIndex((each) => each.name === variable.name) < index)
      yield `spec.variables[${index}].name: is given twice`;
  }
}

export const parseSpec = specParser(Spec, (spec, object) => [...flawsOf(spec, object)].join("; "));

export function secretsOf({ variables = [] }: Spec) {
  return variables.flatMap(({ name, secretKeyRef }, index) =>
    secretKeyRef ? [{ ...secretKeyRef, slot: name, field: `spec.variables[${index}].secretKeyRef` }] : [],
  );
}

type CheckedSource = { files: Files; defaults: Default[]; fault?: undefined } | { fault: Result };

export function checkSource(spec: Spec, find: FindConfigMap): CheckedSource {
  const { files, fault } = gatherSource(spec.source, find);
  if (fault) return { fault };
  const defaults = defaultsFor(spec.variables ?? [], files);
  return Array.isArray(defaults) ? { files, defaults } : { fault: defaults };
}

/** All that goes into a version. */
export interface WantedVersion {
  name: string;
  files: Files;
  digest: string;
  variables: VariableValue[];
  defaults: Default[];
  secrets: string[];
  tags: Record<string, string>;
}

export type Wanted = { version: WantedVersion; fault?: undefined } | { version?: undefined; fault: Result };

/** `coderURL` is where the Secrets' values would go. */
export function wantedVersion(input: Input, spec: Spec, coderURL: string): Wanted {
  const { parent, related, context } = input;
  const source = checkSource(spec, (name) => findBeside(related, CONFIG_MAPS, parent, name));
  if (source.fault) return source;
  const uses = secretsOf(spec).map((use) => ({ ...use, destinations: [coderURL], form: "file" as const }));
  const { values, fault } = readCredentials(uses, input);
  if (fault) return { fault };

  const variables = (spec.variables ?? []).map(({ name, value }) => ({
    name,
    value: value ?? values[name] ?? "",
  }));
  // Coder drops a tag whose value is empty.
  const tags = Object.fromEntries(Object.entries(spec.provisionerTags ?? {}).filter(([, value]) => value));
  const digest = digestOf(source.files);
  const byName = Object.fromEntries(variables.map(({ name, value }) => [name, value]));
  const contents = canonicalJSON([digest, byName, tags, annotation(parent, REIMPORT_ANNOTATION) ?? ""]);
  // Everyone sees the name, so with a secret in it, it is keyed and cannot be used to test guesses.
  const identity = uses.length > 0 ? context.marks.hash(parent.metadata.namespace ?? "", contents) : contents;
  const name = `sync-${hash("sha256", identity).slice(0, 16)}`;
  return { version: { ...source, name, digest, variables, secrets: Object.values(values), tags } };
}
