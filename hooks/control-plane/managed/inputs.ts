// The Secrets and ConfigMaps that Coder's pods read when they start.
import { ready, stalled, type Verdict } from "../../../src/kube/conditions.ts";
import type { ConfigMap } from "../../../src/kube/objects.ts";
import { findBeside, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Spec } from "../schema.ts";
import { tlsSecrets } from "./endpoint.ts";

/** Without `key`, the whole Secret is read. */
type Input = { name?: string; key?: string; optional?: boolean };

export function secretInputs(spec: Spec): Input[] {
  return [
    spec.database?.connectionSecretRef ?? [],
    ...tlsSecrets(spec).flatMap((name) => ["tls.crt", "tls.key"].map((key) => ({ name, key }))),
    ...(spec.certs?.secrets ?? []),
    ...(spec.extraEnv ?? []).map(({ valueFrom }) => valueFrom?.secretKeyRef ?? []),
    ...(spec.envFrom ?? []).map(({ secretRef }) => secretRef ?? []),
  ].flat();
}

export function configMapInputs({ envFrom = [], extraEnv = [] }: Spec): Input[] {
  return [
    ...envFrom.flatMap(({ configMapRef }) => configMapRef ?? []),
    ...extraEnv.flatMap(({ valueFrom }) => valueFrom?.configMapKeyRef ?? []),
  ];
}

/** What no pod can start without, in words. */
export function missingInputs({ parent, related }: SyncRequest, spec: Spec): string[] {
  const missingOf = (kind: string, inputs: Input[]) =>
    inputs.flatMap(({ name = "", key, optional }) => {
      if (optional) return [];
      const source = findBeside<ConfigMap>(related, `${kind}.v1`, parent, name);
      if (!source) return `${kind} ${name}`;
      return key === undefined || Object.hasOwn(source.data ?? {}, key)
        ? []
        : `key ${key} of ${kind} ${name}`;
    });
  return [
    ...new Set([
      ...missingOf("Secret", secretInputs(spec)),
      ...missingOf("ConfigMap", configMapInputs(spec)),
    ]),
  ];
}

export function checkInputs(request: SyncRequest, spec: Spec): Verdict {
  const missing = missingInputs(request, spec).join(", ");
  return missing
    ? stalled("InputMissing", `No new pod can start until this namespace has ${missing}. Running pods stay.`)
    : ready("InputsFound", "Every Secret and ConfigMap that the pods need exists.");
}
