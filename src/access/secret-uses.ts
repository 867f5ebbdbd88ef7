// Which Secrets a spec names.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import type { PodSettings } from "../workload/pod-schema.ts";
import {
  givenEnv,
  givenEnvFrom,
  givenVolumes,
  hasValidTemplate,
  templateOf,
  valuesOf,
} from "../workload/pod-template.ts";
import { type ControlPlane, tokenSecretName } from "./control-plane.ts";

type Named = { name?: string } | undefined;
interface VolumeSource {
  secretName?: string;
  secretRef?: Named;
  nodePublishSecretRef?: Named;
  sources?: { secret?: Named }[];
  driver?: string;
  volumeAttributes?: Record<string, string>;
}

/** These CSI drivers read the Secret that an attribute names, in any letter case. To others the attribute may mean something else. */
const SECRET_READING_DRIVERS = ["file.csi.azure.com", "blob.csi.azure.com", "smb.csi.k8s.io"];

function secretsOfAttributes({ driver = "", volumeAttributes }: VolumeSource): string[] {
  if (!SECRET_READING_DRIVERS.includes(driver)) return [];
  return Object.entries(volumeAttributes ?? {}).flatMap(([key, name]) =>
    /^secretName$/i.test(key) ? name : [],
  );
}

export function secretsOfVolume(volume: object): string[] {
  return (Object.values(volume) as (VolumeSource | null)[])
    .flatMap((source) => [
      source?.secretName,
      source?.secretRef?.name,
      source?.nodePublishSecretRef?.name,
      ...secretsOfAttributes(source ?? {}),
      ...(Array.isArray(source?.sources) ? source.sources.map((each) => each?.secret?.name) : []),
    ])
    .filter((name) => typeof name === "string");
}

export function secretsOfEnv(env: readonly EnvVar[] = []): string[] {
  return env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef?.name ?? []);
}

/** Of every container and volume. The settings must have passed `checkPodSettings`. */
export function podSecretNames(settings: PodSettings): string[] {
  return [
    ...secretsOfEnv(valuesOf(givenEnv(settings))),
    ...valuesOf(givenEnvFrom(settings)).flatMap(({ secretRef }) => secretRef?.name ?? []),
    ...valuesOf(givenVolumes(settings)).flatMap(secretsOfVolume),
  ];
}

/** A dependent reads its control plane's template unchecked. */
function secretsOfTemplate({ podTemplate }: PodSettings): (string | undefined)[] {
  if (!hasValidTemplate({ podTemplate })) return [];
  const pullSecrets = templateOf({ podTemplate }).spec.imagePullSecrets ?? [];
  return [...podSecretNames({ podTemplate }), ...pullSecrets.map(({ name }) => name)];
}

/** The Secrets from which a control plane takes a token that a person made. */
export function tokenSources({ spec }: ControlPlane): (string | undefined)[] {
  return [spec?.external?.tokenSecretRef?.name, spec?.operatorAccess?.tokenSecretRef?.name];
}

function listOwnSecrets(plane: ControlPlane): (string | undefined)[] {
  const { spec = {}, status } = plane;
  const ingress = spec.expose?.ingress?.tls;
  return [
    tokenSecretName(plane),
    status?.operatorTokenSecretRef?.name,
    spec.licenseSecretRef?.name,
    spec.database?.connectionSecretRef?.name,
    ...secretsOfEnv(spec.extraEnv),
    ...(spec.envFrom ?? []).map((source) => source.secretRef?.name),
    ...(spec.imagePullSecrets ?? []).map(({ name }) => name),
    ...(spec.tls?.secretNames ?? []),
    ingress?.secretName,
    ingress?.wildcardSecretName,
    ...(spec.volumes ?? []).flatMap(secretsOfVolume),
    ...secretsOfTemplate(spec as PodSettings),
  ];
}

/** This is asked for each Secret that a dependent names, and checking a long template that often would take minutes. */
const listed = new WeakMap<ControlPlane, (string | undefined)[]>();

/** Every Secret that a control plane uses beside its `tokenSources`, but for those of `certs`: a CA is there to be shared. */
export function ownSecrets(plane: ControlPlane): readonly (string | undefined)[] {
  const names = listed.get(plane) ?? listOwnSecrets(plane);
  listed.set(plane, names);
  return names;
}
