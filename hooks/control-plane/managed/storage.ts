// Where a Coder pod keeps its data: in a PostgreSQL server, or in the built-in one, on a volume or in the pod itself.
import { posix } from "node:path";
import type { Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { DEFAULT_POLICY } from "../../../src/controller/hook.ts";
import { ready, type Result, stalled } from "../../../src/kube/conditions.ts";
import { secretBytes } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { ContainerSettings } from "../../../src/workload/environment.ts";
import { inputsOfEnv, missingInputs } from "../../../src/workload/pod-inputs.ts";
import { givenVolumes, valuesOf } from "../../../src/workload/pod-template.ts";
import { option, Settings, switchOption } from "../../../src/workload/startup/settings.ts";
import type { Spec } from "../schema.ts";
import { coderContainer } from "./container.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

export const DATABASE_URL = option("postgres-url", { env: DATABASE_VARIABLE });

/** Takes a URL or `key=value` settings. All the rest is kept, since even `?host=` or the user may choose the database. */
function withoutPassword(connection: string): string {
  return /^\w+:\/\//.test(connection)
    ? connection.replace(/^(\w+:\/\/[^:/?]*):[^/?]*@/, "$1@").replaceAll(/([?&]password=)[^&]*/g, "$1")
    : connection.replaceAll(/(^|\s)password\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)/g, "");
}

/** Coder takes more than a browser would: a socket's URL has a user and no host, and it escapes passwords itself. */
function isDatabaseURL(text: string): boolean {
  const afterUser = /^postgres(?:ql)?:\/\/(?:[^\r\n]*@)?([^@\s]*)$/.exec(text)?.[1];
  return afterUser !== undefined && URL.canParse(`postgres://${afterUser.replace(/^:/, "localhost:")}`);
}

/** Undefined without `spec.database`. */
export function checkDatabase({ parent, related }: SyncRequest, { database }: Spec): Result | undefined {
  if (!database) return undefined;
  const { name, key } = database.connectionSecretRef;
  const subject = `Secret ${name} (spec.database.connectionSecretRef)`;
  const secret = findSecret(related, parent, name);
  if (!secret) return stalled("SecretNotFound", `${subject} does not exist. Create it in this namespace.`);
  const value = secretBytes(secret, key)?.toString();
  if (value === undefined)
    return stalled("KeyNotFound", `${subject} has no key ${key}. Add it, or correct the key.`);
  if (!value.trim()) return stalled("EmptyValue", `${subject} is empty under ${key}. Store the URL there.`);
  if (isDatabaseURL(value)) return ready("Resolved", `${subject} holds a PostgreSQL URL.`);
  const rule = `must hold a postgres:// or postgresql:// URL under ${key}, without white space or a final newline`;
  return stalled("InvalidURL", `${subject} ${rule}.`);
}

/** The address of a database that may start empty with each pod. */
export const BUILT_IN = "built-in";
const CONFIG_DIRECTORY = option("global-config", { env: "CODER_CONFIG_DIR" });

/** `address` tells one database from another, whatever its password. It is undefined if that cannot be told. */
export type Storage =
  | { type: "server"; address: string | undefined }
  /** A source of variables is missing, and it may name a server. */
  | { type: "unknown"; address: undefined }
  /** A claim or another volume that the spec mounts. `directory` is Coder's configuration directory. */
  | { type: "volume"; address: string; directory: string }
  /** The claim that we make. */
  | { type: "claim"; address: undefined; directory: string }
  /** `chosen` is true if the owner has said that the data may be thrown away. */
  | { type: "pod"; address: typeof BUILT_IN; directory: string; chosen: boolean; mountPath?: string };

interface Pod {
  container: ContainerSettings & { volumeMounts?: VolumeMount[] };
  volumes?: Volume[];
}

/** As Coder finds it. Its image sets HOME. */
function configDirectory(settings: Settings): string {
  const home = settings.variable("HOME")?.value || "/home/coder";
  const configHome = settings.variable("XDG_CONFIG_HOME")?.value || posix.join(home, ".config");
  return settings.get(CONFIG_DIRECTORY)?.value || posix.join(configHome, "coderv2");
}

function builtInStorage(settings: Settings, { container, volumes }: Pod): Storage {
  const directory = configDirectory(settings);
  const inPod = { type: "pod", address: BUILT_IN, directory } as const;
  if (settings.on(switchOption("ephemeral"))) return { ...inPod, chosen: true };
  const data = posix.join(directory, "postgres/");
  const [mount] = (container.volumeMounts ?? [])
    .filter(({ mountPath }) => `${data}data/`.startsWith(posix.join(mountPath, "/")))
    .sort((a, b) => b.mountPath.length - a.mountPath.length);
  const volume = volumes?.find(({ name }) => name === mount?.name);
  const { name: _name, ...source }: Partial<Volume> = volume ?? {};
  // Kubernetes makes a volume without a source an emptyDir.
  if (!mount || Object.keys(source).every((kind) => kind === "emptyDir" || kind === "ephemeral"))
    return { ...inPod, chosen: false, mountPath: mount?.mountPath };
  // Of other volumes, such as a hostPath, we cannot tell that the next pod will find the same data.
  const claim = source.persistentVolumeClaim?.claimName;
  const address = claim ? JSON.stringify([claim, mount.subPath, mount.mountPath, data]) : BUILT_IN;
  return { type: "volume", address, directory };
}

export function storageOfPod(request: SyncRequest, pod: Pod): Storage {
  const settings = new Settings(request, pod.container);
  const url = settings.get(DATABASE_URL);
  if (url && url.value !== "") return { type: "server", address: url.value && withoutPassword(url.value) };
  const sources = inputsOfEnv({ envFrom: pod.container.envFrom });
  if (!url && missingInputs(request, sources).length > 0) return { type: "unknown", address: undefined };
  return builtInStorage(settings, pod);
}

/** What the spec asks for. Data that would lie in the pod goes on our claim, unless its owner chose otherwise. */
export function wantedStorage(request: SyncRequest, spec: Spec): Storage {
  if (checkDatabase(request, spec)?.reason === "InvalidURL") return { type: "server", address: undefined };
  // The policy only shapes Coder's URL, which has no bearing on where its data lies.
  const container = coderContainer({ ...request, context: { policy: DEFAULT_POLICY } }, spec).withSettings;
  const storage = storageOfPod(request, { container, volumes: valuesOf(givenVolumes(spec)) });
  if (storage.type !== "pod" || storage.chosen) return storage;
  if (spec.storage?.ephemeral) return { ...storage, chosen: true };
  const { directory, mountPath = "/" } = storage;
  // Our claim is mounted at the directory, so a scratch volume at or below it would hide the claim.
  const hidden = posix.join(mountPath, "/").startsWith(posix.join(directory, "/"));
  return hidden ? storage : { type: "claim", address: undefined, directory };
}

export function isOnVolume(storage: Storage): storage is Storage & { type: "volume" | "claim" } {
  return storage.type === "volume" || storage.type === "claim";
}
