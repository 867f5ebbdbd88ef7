// The Secrets and ConfigMaps that Coder's pods read when they start.
import { inputsOfEnv, inputsOfVolumes, type PodInput } from "../../../src/workload/pod-inputs.ts";
import type { Spec } from "../schema.ts";
import { tlsSecrets } from "./endpoint.ts";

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
