// Which Secrets a spec names.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { type ControlPlane, tokenSecretName } from "./control-plane.ts";

type Named = { name?: string } | undefined;
interface VolumeSource {
  secretName?: string;
  secretRef?: Named;
  nodePublishSecretRef?: Named;
  sources?: { secret?: Named }[];
}

/** Every kind of volume names its Secret in one of these four ways. */
export function secretsOfVolume(volume: object): string[] {
  return (Object.values(volume) as (VolumeSource | null)[])
    .flatMap((source) => [
      source?.secretName,
      source?.secretRef?.name,
      source?.nodePublishSecretRef?.name,
      ...(Array.isArray(source?.sources) ? source.sources.map((each) => each?.secret?.name) : []),
    ])
    .filter((name) => typeof name === "string");
}

export function secretsOfEnv(env: readonly EnvVar[] = []): string[] {
  return env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef?.name ?? []);
}

/** The Secrets from which a control plane takes a token that a person made. */
export function tokenSources({ spec }: ControlPlane): (string | undefined)[] {
  return [spec?.external?.tokenSecretRef?.name, spec?.operatorAccess?.tokenSecretRef?.name];
}

/** Every other Secret that a control plane uses. */
export function ownSecrets(plane: ControlPlane): (string | undefined)[] {
  const { spec = {}, status } = plane;
  const ingress = spec.expose?.ingress?.tls;
  return [
    tokenSecretName(plane),
    status?.operatorTokenSecretRef?.name,
    spec.licenseSecretRef?.name,
    spec.database?.connectionSecretRef?.name,
    ...secretsOfEnv(spec.extraEnv),
    ...(spec.envFrom ?? []).map((source) => source.secretRef?.name),
    ...[...(spec.imagePullSecrets ?? []), ...(spec.certs?.secrets ?? [])].map(({ name }) => name),
    ...(spec.tls?.secretNames ?? []),
    ingress?.secretName,
    ingress?.wildcardSecretName,
    ...(spec.volumes ?? []).flatMap(secretsOfVolume),
  ];
}
