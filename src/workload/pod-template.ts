// Reads what a spec gives its pods, from the single fields and from `podTemplate` together.
import { posix } from "node:path";
import type {
  Container,
  EnvFromSource,
  EnvVar,
  PodSpec,
  PodTemplateSpec,
  Volume,
} from "kubernetes-types/core/v1.js";
import { normalize } from "./normalize.ts";
import type { PodSettings } from "./pod-schema.ts";
import { typeFaults } from "./type-check.ts";

export const TEMPLATE_FIELD = "spec.podTemplate.spec";

/** More than fits into a Deployment that Metacontroller can store. Checking a larger input would only waste time. */
export const MAX_SETTINGS_BYTES = 300_000;
export const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value) ?? "");

/** A part of the spec, with its path for messages. */
export type Located<T> = [field: string, value: T];

export function located<T>(field: string, items: readonly T[] = []): Located<T>[] {
  return items.map((item, index) => [`${field}[${index}]`, item]);
}

/** For a spec that has not been parsed. A template with a mistake is never rendered. */
export function hasValidTemplate({ podTemplate }: PodSettings): boolean {
  if (!podTemplate || bytesOf(podTemplate) > MAX_SETTINGS_BYTES) return false;
  return Boolean(typeFaults("PodTemplateSpec", podTemplate, "").next().done);
}

/** Without the nulls and empty values that mean "not set". The settings must have passed `checkPodSettings`. */
export function templateOf({
  podTemplate,
}: PodSettings): Pick<PodTemplateSpec, "metadata"> & { spec: Partial<PodSpec> } {
  return { spec: {}, ...normalize(podTemplate) };
}

/** The template's containers and init containers. */
export function templateContainers(settings: PodSettings): Located<Container>[] {
  const { containers, initContainers } = templateOf(settings).spec;
  return [
    ...located(`${TEMPLATE_FIELD}.containers`, containers),
    ...located(`${TEMPLATE_FIELD}.initContainers`, initContainers),
  ];
}

/** The entry that is laid over our container. `checkPodSettings` makes sure that only this one lacks an image. */
export function mainEntry(settings: PodSettings): Located<Partial<Container>> {
  return templateContainers(settings).find(([, { image }]) => !image) ?? ["", {}];
}

/** What the spec adds to our container, in the order in which it is rendered. Only a control plane has `envFrom`. */
export function mainSettings(settings: PodSettings & Pick<Container, "envFrom">) {
  const [, { env = [], envFrom = [], volumeMounts = [] }] = mainEntry(settings);
  return {
    args: settings.extraArgs ?? [],
    env: [...(settings.extraEnv ?? []), ...env],
    envFrom: [...(settings.envFrom ?? []), ...envFrom],
    volumeMounts: [...(settings.volumeMounts ?? []), ...volumeMounts],
  };
}

/** Whether one of the mounts is at this folder, or above it. */
export function covers(mounts: readonly { mountPath: string }[], folder: string): boolean {
  return mounts.some(({ mountPath }) => `${folder}/`.startsWith(posix.join("/", mountPath, "/")));
}

/** Of every container. */
export function givenEnv(settings: PodSettings): Located<EnvVar>[] {
  return [
    ...located("spec.extraEnv", settings.extraEnv),
    ...templateContainers(settings).flatMap(([field, { env }]) => located(`${field}.env`, env)),
  ];
}

/** Of every container in the template. */
export function givenEnvFrom(settings: PodSettings): Located<EnvFromSource>[] {
  return templateContainers(settings).flatMap(([field, { envFrom }]) => located(`${field}.envFrom`, envFrom));
}

export function givenVolumes(settings: PodSettings): Located<Volume>[] {
  return [
    ...located("spec.volumes", settings.volumes),
    ...located(`${TEMPLATE_FIELD}.volumes`, templateOf(settings).spec.volumes),
  ];
}

export function valuesOf<T>(parts: readonly Located<T>[]): T[] {
  return parts.map(([, value]) => value);
}
