// The spec's defaults, and the rules that its schema cannot state.
import { isTenant } from "../../src/controller/control-plane-ref.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { fitName, shortHash, standardLabels } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser } from "../../src/kube/parse.ts";
import { MARK_LENGTH } from "../../src/ledger/marks.ts";
import { checkAccountLabels, checkPodSettings } from "../../src/workload/pod-checks.ts";
import { type Autoscaling, Spec } from "./schema.ts";

export const CONTAINER = "provisioner";
const MAX_KEY_NAME_BYTES = 64;
const RESERVED_KEY_NAMES = ["built-in", "user-auth", "psk"];
const MIN_ROTATION_MS = 10 * 60_000;
/** Coder puts no limit on a build's length. A stopping daemon exits as soon as it has no job, so a long wait costs nothing. */
export const LONGEST_BUILD_SECONDS = 24 * 60 * 60;

function checkKeyName({ key }: Spec, object: KubeObject): string | undefined {
  const name = key?.name || object.metadata.name;
  // Coder deletes a key by its name in a URL, where other characters may not survive.
  if (!/^(?!\.+$)[\w.-]([\w. -]*[\w.-])?$/.test(name))
    return "may have only letters, digits, hyphens, underscores, dots and inner spaces";
  if (key?.naming !== "Exact") return undefined;
  if (RESERVED_KEY_NAMES.includes(name.toLowerCase())) return `Coder reserves the name ${name}`;
  return (key?.name ?? "").length > MAX_KEY_NAME_BYTES
    ? `Coder allows at most ${MAX_KEY_NAME_BYTES} characters`
    : undefined;
}

export const parseSpec = specParser(Spec, (spec, object) => {
  const { secretRef, ...ownKey } = spec.key ?? {};
  const [unused] = secretRef ? Object.keys(ownKey) : [];
  if (unused) return `spec.key.${unused}: is for a key that the pool makes; remove it, or spec.key.secretRef`;
  const badName = checkKeyName(spec, object);
  if (badName) return `spec.key.name: ${badName}`;
  if (spec.key?.rotateAfter && durationMs(spec.key.rotateAfter) < MIN_ROTATION_MS) {
    return "spec.key.rotateAfter: must be at least 10m";
  }
  if (spec.autoscaling && minReplicasOf(spec.autoscaling) > spec.autoscaling.maxReplicas) {
    return "spec.autoscaling.minReplicas: must not be above maxReplicas";
  }
  return checkAccountLabels(spec) ?? checkPodSettings(spec, CONTAINER);
});

export function labelsOf({ metadata }: KubeObject): Record<string, string> {
  return standardLabels("coder-provisioner", metadata.name);
}

/** The name of the Deployment, Role and RoleBinding. */
export function workloadName({ metadata }: KubeObject): string {
  return fitName(metadata.name, { prefix: "provisioner-" });
}

export function serviceAccountName({ metadata }: KubeObject, spec: Spec): string {
  return spec.serviceAccount?.name || fitName(metadata.name, { suffix: "-provisioner" });
}

/** A tenant's key begins with its namespace, so that Coder's admins see whose it is. */
export function keyName(parent: KubeObject, spec: Spec): string {
  const name = spec.key?.name || fitName(parent.metadata.name, { limit: MAX_KEY_NAME_BYTES });
  return isTenant(parent) ? `${parent.metadata.namespace}.${name}` : name;
}

/** The name is cut to leave room for the mark. */
export function markedKeyName(name: string, mark: string): string {
  return `${name.slice(0, MAX_KEY_NAME_BYTES - MARK_LENGTH - 1)}-${mark}`;
}

/** Where the pods find their key: the given Secret, or else the one that the pool makes. */
export function secretRefOf({ metadata }: KubeObject, spec: Spec): { name: string; key: string } {
  const given = spec.key?.secretRef;
  if (given) return { name: given.name, key: given.key || "key" };
  const name = spec.key?.secretName || fitName(metadata.name, { suffix: "-provisioner-key", limit: 253 });
  return { name, key: spec.key?.secretKey || "key" };
}

export function organizationOf(spec: Spec | undefined): string {
  return spec?.organizationName || "default";
}

export function minReplicasOf({ minReplicas = 1 }: Autoscaling): number {
  return minReplicas;
}

/** Deletion asks this of a spec that may have failed its checks. */
export function graceSecondsOf(spec: Spec | undefined): number {
  const template = spec?.podTemplate as { spec?: Pick<Spec, "terminationGracePeriodSeconds"> } | undefined;
  const seconds = template?.spec?.terminationGracePeriodSeconds ?? spec?.terminationGracePeriodSeconds;
  if (typeof seconds === "number") return seconds;
  return spec?.autoscaling ? LONGEST_BUILD_SECONDS : 600;
}

/** As the Go operator computes it, which sorts keys by their bytes. */
export function tagsHash(tags: Readonly<Record<string, string>> = {}): string {
  const keys = Object.keys(tags).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  return shortHash(keys.map((key) => `${key}\0${tags[key]}\0`).join(""));
}
