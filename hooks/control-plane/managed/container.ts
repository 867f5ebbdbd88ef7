// What Coder's container starts with: arguments, variables, and certificates under the Go operator's file names.
import type { EnvVar, Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { exposedURL } from "../../../src/access/control-plane.ts";
import { shortHash } from "../../../src/kube/names.ts";
import { resolveEnvironment } from "../../../src/workload/environment.ts";
import { inputsOfSettings, type PodInput } from "../../../src/workload/pod-inputs.ts";
import { mainSettings } from "../../../src/workload/pod-template.ts";
import { envFromSecret } from "../../../src/workload/render.ts";
import { ACCESS_URL, WILDCARD_URL } from "../../../src/workload/startup/checks.ts";
import { Settings } from "../../../src/workload/startup/settings.ts";
import type { Spec } from "../schema.ts";
import { hasTLS, type ManagedRequest, serviceURL, tlsSecrets } from "./endpoint.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

export const CONTAINER = "coder";
export const HTTP_LISTENER = 8080;
export const HTTPS_LISTENER = 8443;
const CERTS = "/etc/ssl/certs";

function tlsVariables(spec: Spec): EnvVar[] {
  const directories = tlsSecrets(spec).map(tlsDirectory);
  const files = (file: string) => directories.map((directory) => `${directory}/${file}`).join(",");
  return [
    { name: "CODER_TLS_ENABLE", value: "true" },
    { name: "CODER_TLS_ADDRESS", value: `0.0.0.0:${HTTPS_LISTENER}` },
    { name: "CODER_TLS_CERT_FILE", value: files("tls.crt") },
    { name: "CODER_TLS_KEY_FILE", value: files("tls.key") },
  ];
}

/** A variable of ours would win over one from `envFrom`, so it is left out where the spec sets it in any way. */
function urlVariables(request: ManagedRequest, spec: Spec): EnvVar[] {
  const given = resolveEnvironment(request, mainSettings(spec));
  const inCluster = spec.envUseClusterAccessURL !== false && new URL(serviceURL(request, spec)).origin;
  const { ingress, gateway } = spec.expose ?? {};
  return [
    { name: ACCESS_URL.env, value: exposedURL(spec) ?? (inCluster || undefined) },
    { name: WILDCARD_URL.env, value: (ingress ?? gateway)?.wildcardHost },
  ].filter(({ name, value }) => value && !given.has(name));
}

/** `ours` is what we set. `withSettings` adds the spec's own, and is what Coder starts with. */
export function coderContainer(request: ManagedRequest, spec: Spec) {
  const database = spec.database?.connectionSecretRef;
  const ours = {
    args: [`--http-address=0.0.0.0:${HTTP_LISTENER}`],
    env: [
      { name: "KUBE_POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      { name: "CODER_DERP_SERVER_RELAY_URL", value: `http://$(KUBE_POD_IP):${HTTP_LISTENER}` },
      ...urlVariables(request, spec),
      ...(hasTLS(spec) ? tlsVariables(spec) : []),
      ...(database ? [envFromSecret(DATABASE_VARIABLE, database.name, database.key)] : []),
    ],
    envFrom: spec.envFrom,
  };
  const given = mainSettings(spec);
  const withSettings = { ...given, args: [...ours.args, ...given.args], env: [...ours.env, ...given.env] };
  return { ours, withSettings };
}

export function coderSettings(request: ManagedRequest, spec: Spec): Settings {
  return new Settings(request, coderContainer(request, spec).withSettings);
}

/** The Secrets and ConfigMaps that the pods read. The order goes into the checksum, so changing it restarts every Coder. */
export function podInputs(spec: Spec): PodInput[] {
  const secretKeys = [
    spec.database?.connectionSecretRef ?? [],
    ...tlsSecrets(spec).flatMap((name) => ["tls.crt", "tls.key"].map((key) => ({ name, key }))),
    ...(spec.certs?.secrets ?? []),
  ].flat();
  return [
    ...secretKeys.map(({ name, key }): PodInput => ({ kind: "Secret", name, key })),
    ...inputsOfSettings(spec),
  ];
}

function tlsDirectory(secret: string): string {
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
  const volumesOf = (prefix: string, secrets: string[]) =>
    [...new Set(secrets)].map((secretName) => ({
      name: volumeName(prefix, secretName),
      secret: { secretName },
    }));
  const tlsVolumes = volumesOf("tls", tlsSecrets(spec));
  const tlsMounts = tlsVolumes.map(({ name, secret }) => ({
    name,
    mountPath: tlsDirectory(secret.secretName),
    readOnly: true,
  }));
  const caSecrets = authorities.map(({ name }) => name);
  return {
    volumes: [...tlsVolumes, ...volumesOf("ca-cert", caSecrets)],
    volumeMounts: [...tlsMounts, ...caMounts(authorities)],
  };
}
