// The Secrets and ConfigMaps that a pod reads when it starts.
import type { Volume } from "kubernetes-types/core/v1.js";
import { ready, type Result, stalled } from "../kube/conditions.ts";
import { CONFIG_MAPS } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import { relatedByName, type RelatedRule, type SyncRequest } from "../kube/protocol.ts";
import { type ContainerSettings, findSource, type SourceKind } from "./environment.ts";
import type { PodSettings } from "./pod-schema.ts";
import { givenEnv, givenEnvFrom, givenVolumes, valuesOf } from "./pod-template.ts";

export interface PodInput {
  kind: SourceKind;
  name?: string;
  /** Without it, the pod reads every key. */
  key?: string;
  optional?: boolean;
}

interface Projection {
  name?: string;
  secretName?: string;
  optional?: boolean;
  items?: ({ key?: string } | null)[];
}
interface VolumeSources {
  secret?: Projection | null;
  configMap?: Projection | null;
}

const inputOf = (kind: SourceKind, ref: Omit<PodInput, "kind"> | undefined): PodInput[] =>
  ref ? [{ kind, name: ref.name, key: ref.key, optional: ref.optional }] : [];

export function inputsOfEnv({ env = [], envFrom = [] }: ContainerSettings): PodInput[] {
  return [
    ...env.flatMap(({ valueFrom }) => [
      ...inputOf("Secret", valueFrom?.secretKeyRef),
      ...inputOf("ConfigMap", valueFrom?.configMapKeyRef),
    ]),
    ...envFrom.flatMap(({ secretRef, configMapRef }) => [
      ...inputOf("Secret", secretRef),
      ...inputOf("ConfigMap", configMapRef),
    ]),
  ];
}

/** A volume's fields pass our schema unchecked, so they may have any shape. */
function inputsOfProjection(kind: SourceKind, source: Projection | null | undefined): PodInput[] {
  const name = source?.secretName ?? source?.name;
  if (!source || typeof name !== "string") return [];
  const keys = Array.isArray(source.items) ? source.items.map((item) => item?.key) : [];
  return (keys.length > 0 ? keys : [undefined]).map((key) => ({
    kind,
    name,
    key,
    optional: source.optional,
  }));
}

export function inputsOfVolumes(volumes: readonly Volume[] = []): PodInput[] {
  return volumes.flatMap((volume) => {
    const projected = (volume.projected as { sources?: unknown } | null | undefined)?.sources;
    const sources = [volume, ...(Array.isArray(projected) ? projected : [])] as (VolumeSources | null)[];
    return sources.flatMap((source) => [
      ...inputsOfProjection("Secret", source?.secret),
      ...inputsOfProjection("ConfigMap", source?.configMap),
    ]);
  });
}

/** Of every container and volume. */
export function inputsOfSettings(settings: PodSettings & Pick<ContainerSettings, "envFrom">): PodInput[] {
  const envFrom = [...(settings.envFrom ?? []), ...valuesOf(givenEnvFrom(settings))];
  return [
    ...inputsOfEnv({ env: valuesOf(givenEnv(settings)), envFrom }),
    ...inputsOfVolumes(valuesOf(givenVolumes(settings))),
  ];
}

export function namesOf(kind: SourceKind, inputs: readonly PodInput[]): string[] {
  return inputs.flatMap((input) => (input.kind === kind && input.name) || []);
}

export function configMapRules(parent: KubeObject, settings: PodSettings = {}): RelatedRule[] {
  return relatedByName(CONFIG_MAPS, parent, namesOf("ConfigMap", inputsOfSettings(settings)));
}

/** What the pod would read, as it is stored. Undefined if the object or the key is missing. */
export function readInput(request: SyncRequest, { kind, name, key }: PodInput): unknown {
  const source = findSource(request, kind, name);
  if (!source) return undefined;
  const data = { ...source.data, ...source.binaryData };
  if (key === undefined) return data;
  return Object.hasOwn(data, key) ? data[key] : undefined;
}

/** What no pod can start without, in words. */
export function missingInputs(request: SyncRequest, inputs: readonly PodInput[]): string[] {
  const missing = inputs
    .filter((input) => !input.optional && readInput(request, input) === undefined)
    .map(({ kind, name = "", key }) =>
      findSource(request, kind, name) ? `key ${key} of ${kind} ${name}` : `${kind} ${name}`,
    );
  return [...new Set(missing)];
}

export function checkInputs(request: SyncRequest, inputs: readonly PodInput[]): Result {
  const missing = missingInputs(request, inputs).join(", ");
  return missing
    ? stalled("InputMissing", `No new pod can start until this namespace has ${missing}. Running pods stay.`)
    : ready("InputsFound", "Every Secret and ConfigMap that the pods need exists.");
}
