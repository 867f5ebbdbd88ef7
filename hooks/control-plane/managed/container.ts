// What Coder's container starts with: arguments, variables, and certificates under the Go operator's file names.
import type { EnvVar, Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { exposedURL } from "../../../src/access/control-plane.ts";
import { resolveEnvironment } from "../../../src/workload/environment.ts";
import { gitTrustFor } from "../../../src/workload/git-trust.ts";
import { inputsOfSettings, type PodInput } from "../../../src/workload/pod-inputs.ts";
import { mainSettings } from "../../../src/workload/pod-template.ts";
import { relayURLVariable } from "../../../src/workload/relay.ts";
import { envFromSecret } from "../../../src/workload/render.ts";
import { ACCESS_URL, WILDCARD_URL } from "../../../src/workload/startup/checks.ts";
import { Settings } from "../../../src/workload/startup/settings.ts";
import { CERTS, tlsFiles, tlsInputs, tlsVariables, volumeName } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { type ManagedRequest, serviceURL } from "./endpoint.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

export const CONTAINER = "coder";
export const HTTP_LISTENER = 8080;
const RELAY = { container: CONTAINER, port: HTTP_LISTENER, variable: "KUBE_POD_IP" };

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
      { name: RELAY.variable, valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      relayURLVariable(request, { ...RELAY, name: request.parent.metadata.name, family: spec.podIPFamily }),
      ...urlVariables(request, spec),
      ...tlsVariables(spec),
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
  const secretKey = ({ name, key }: { name: string; key: string }): PodInput => ({
    kind: "Secret",
    name,
    key,
  });
  return [
    ...(spec.database ? [secretKey(spec.database.connectionSecretRef)] : []),
    ...tlsInputs(spec),
    ...(spec.certs?.secrets ?? []).map(secretKey),
    ...inputsOfSettings(spec),
  ];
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

/** Coder's own certificates, the CAs that it trusts, and git's bundle of those. */
export function certificateFiles(request: ManagedRequest, spec: Spec) {
  const own = tlsFiles(spec);
  const authorities = spec.certs?.secrets ?? [];
  const mounts = caMounts(authorities);
  const volumes = [...new Set(authorities.map(({ name }) => name))].map((secretName): Volume => ({
    name: volumeName("ca-cert", secretName),
    secret: { secretName },
  }));
  const git = gitTrustFor(mounts, new Settings(request, mainSettings(spec)));
  return {
    ...git,
    volumes: [...own.volumes, ...volumes, ...git.volumes],
    volumeMounts: [...own.volumeMounts, ...mounts, ...git.volumeMounts],
  };
}
