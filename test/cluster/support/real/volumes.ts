// Lays a container's volumes out under a folder that stands for its root.
import { existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { KubeObject } from "../../../stand-in/store.ts";
import type { Client } from "../client.ts";
import { MissingInput, type ReadValues } from "./container-env.ts";
import type { Machine } from "./machine.ts";
import { IS_ROOT, unprivilegedFolder } from "./user.ts";

export function valuesReader(api: Client, namespace: string | undefined): ReadValues {
  return async (kind, name) => {
    const source = await api.get(kind, namespace, name);
    const decode = (value: string) => (kind === "Secret" ? Buffer.from(value, "base64").toString() : value);
    const entries = Object.entries<string>(source?.data ?? {}).map(([key, value]) => [key, decode(value)]);
    return source && Object.fromEntries(entries);
  };
}

/** Where a claim's data is. As on a new disk, the folder starts as root's, and others cannot write to it. */
export function claimFolder({ sandbox }: Machine, claim: KubeObject): string {
  const folder = sandbox.path("claims", claim.metadata.uid!);
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  return folder;
}

/** The kubelet gives every file of a disk to `fsGroup` and widens its mode, unless the policy lets it skip that. */
async function applyFSGroup(
  { sandbox }: Machine,
  folder: string,
  { fsGroup, fsGroupChangePolicy }: any = {},
) {
  if (fsGroup === undefined) return;
  const { gid, mode } = statSync(folder);
  const rootMatches = (gid === fsGroup || !IS_ROOT) && (mode & 0o2770) === 0o2770;
  if (fsGroupChangePolicy === "OnRootMismatch" && rootMatches) return;
  if (IS_ROOT) await sandbox.run(["chgrp", "-hR", `${fsGroup}`, folder]);
  await sandbox.run(["chmod", "-R", "ug+rwX", folder]);
  await sandbox.run(["find", folder, "-type", "d", "-exec", "chmod", "g+s", "{}", "+"]);
}

async function findClaim(machine: Machine, api: Client, pod: KubeObject, claimName: string): Promise<string> {
  const claim = await api.get("PersistentVolumeClaim", pod.metadata.namespace, claimName);
  if (!claim || claim.metadata.deletionTimestamp) throw new MissingInput(`claim ${claimName} does not exist`);
  return claimFolder(machine, claim);
}

/** What the kubelet does to a pod's claims before any of its containers starts. */
export async function attachClaims(machine: Machine, api: Client, pod: KubeObject): Promise<void> {
  for (const { claimName } of (pod.spec.volumes ?? []).flatMap((each) => each.persistentVolumeClaim ?? []))
    await applyFSGroup(machine, await findClaim(machine, api, pod, claimName), pod.spec.securityContext);
}

async function mountClaim(
  machine: Machine,
  api: Client,
  pod: KubeObject,
  claimName: string,
  subPath: string,
) {
  const folder = await findClaim(machine, api, pod, claimName);
  const mounted = join(folder, subPath);
  if (!existsSync(mounted)) {
    mkdirSync(mounted, { recursive: true });
    await machine.sandbox.run(["chmod", `--reference=${folder}`, mounted]);
  }
  return mounted;
}

async function writeValues(read: ReadValues, { secret, configMap }, target: string, subPath: string) {
  const { secretName, name = secretName, optional, items } = secret ?? configMap;
  const values = await read(secret ? "Secret" : "ConfigMap", name);
  if (!values && !optional) throw new MissingInput(`${name} does not exist`);
  for (const { key, path } of items ?? Object.keys(values ?? {}).map((each) => ({ key: each, path: each }))) {
    if (subPath && path !== subPath) continue;
    const file = subPath ? target : join(target, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, values![key]!);
  }
}

export async function mountVolumes(machine: Machine, api: Client, pod: KubeObject, container, root: string) {
  for (const { name, mountPath, subPath = "" } of container.volumeMounts ?? []) {
    const volume = pod.spec.volumes.find((each) => each.name === name);
    const target = join(root, mountPath);
    if (volume.secret || volume.configMap) {
      await writeValues(valuesReader(api, pod.metadata.namespace), volume, target, subPath);
    } else if (volume.persistentVolumeClaim) {
      const folder = await mountClaim(machine, api, pod, volume.persistentVolumeClaim.claimName, subPath);
      // A container runtime also makes the folders above a mount as root.
      mkdirSync(dirname(target), { recursive: true });
      symlinkSync(folder, target);
    } else if (volume.emptyDir) {
      unprivilegedFolder(target);
    } else if (!name.startsWith("kube-api-access-")) {
      throw new Error(`This harness cannot mount ${JSON.stringify(volume)}`);
    }
  }
}
