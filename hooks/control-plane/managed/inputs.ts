// The Secrets and ConfigMaps that Coder's pods read when they start. Certificates mount under the Go operator's names.
import type { Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { shortHash } from "../../../src/kube/names.ts";
import { inputsOfEnv, inputsOfVolumes, type PodInput } from "../../../src/workload/pod-inputs.ts";
import type { Spec } from "../schema.ts";
import { tlsSecrets } from "./endpoint.ts";

const CERTS = "/etc/ssl/certs";

/** The order goes into the checksum, so changing it restarts every Coder. */
export function podInputs(spec: Spec): PodInput[] {
  const secretKeys = [
    spec.database?.connectionSecretRef ?? [],
    ...tlsSecrets(spec).flatMap((name) => ["tls.crt", "tls.key"].map((key) => ({ name, key }))),
    ...(spec.certs?.secrets ?? []),
  ].flat();
  return [
    ...secretKeys.map(({ name, key }): PodInput => ({ kind: "Secret", name, key })),
    ...inputsOfEnv({ env: spec.extraEnv, envFrom: spec.envFrom }),
    ...inputsOfVolumes(spec.volumes),
  ];
}

export function tlsDirectory(secret: string): string {
  return `${CERTS}/coder/${secret}`;
}

function volumeName(prefix: string, secret: string): string {
  const plain = `${prefix}-${secret}`;
  if (plain.length <= 63 && !secret.includes(".")) return plain;
  const stem = plain.replaceAll(".", "-").slice(0, 54).replace(/-+$/, "");
  return `${stem}-${shortHash(`${prefix}\0${secret}`)}`;
}

function caMounts(listed: readonly { name: string; key: string }[]): VolumeMount[] {
  const files = [...new Map(listed.map((file) => [`${file.name}/${file.key}`, file])).values()];
  const taken = new Set<string>();
  return files.map(({ name, key }) => {
    const repeated = files.filter((other) => other.name === name).length > 1;
    const stem = (repeated ? `${name}-${key}` : name).replace(/\.crt$/, "");
    let file = stem;
    for (let count = 2; taken.has(file); count++) file = `${stem}-${count}`;
    taken.add(file);
    return {
      name: volumeName("ca-cert", name),
      mountPath: `${CERTS}/${file}.crt`,
      subPath: key,
      readOnly: true,
    };
  });
}

export function certificateFiles(spec: Spec): { volumes: Volume[]; volumeMounts: VolumeMount[] } {
  const authorities = spec.certs?.secrets ?? [];
  const volume = (prefix: string, secretName: string) => ({
    name: volumeName(prefix, secretName),
    secret: { secretName },
  });
  return {
    volumes: [
      ...tlsSecrets(spec).map((secret) => volume("tls", secret)),
      ...[...new Set(authorities.map(({ name }) => name))].map((secret) => volume("ca-cert", secret)),
    ],
    volumeMounts: [
      ...tlsSecrets(spec).map((secret) => ({
        name: volumeName("tls", secret),
        mountPath: tlsDirectory(secret),
        readOnly: true,
      })),
      ...caMounts(authorities),
    ],
  };
}
