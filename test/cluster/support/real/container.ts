// Runs a pod's container of Coder's image as a process of the real Coder. Only paths and addresses are changed.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { KubeObject } from "../../../stand-in/store.ts";
import type { Client } from "../client.ts";
import type { Env } from "../sandbox.ts";
import { commandLine, containerEnv } from "./container-env.ts";
import type { Machine } from "./machine.ts";
import { CODER_BIN, TOOLS } from "./programs.ts";
import { unprivileged, unprivilegedFolder } from "./user.ts";
import { attachClaims, mountVolumes, valuesReader } from "./volumes.ts";

const HOME = "/home/coder";
/** What the image has, and what stands for it here. */
const PROGRAMS = { coder: CODER_BIN, "/opt/coder": CODER_BIN, sh: "sh" };

/** Text in variables and arguments that names a server elsewhere, and the text that names it on this machine. */
export type Substitutions = Record<string, string>;

/** One run of a container. */
export class Container {
  readonly pod: KubeObject;
  /** As the kubelet would give them, before any change for this machine. */
  readonly env: Env;
  readonly startedAt = Date.now();
  endedAt: number | undefined;
  /** Resolves to its exit code, which is null if a signal ended it. */
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcess;
  readonly #logFile: string;

  constructor(pod: KubeObject, env: Env, child: ChildProcess, logFile: string) {
    this.pod = pod;
    this.env = env;
    this.#child = child;
    this.#logFile = logFile;
    this.exited = once(child, "close").then(([code]) => {
      this.endedAt = Date.now();
      return code;
    });
  }

  log(): string {
    return readFileSync(this.#logFile, "utf8");
  }

  /** SIGTERM, and SIGKILL after the pod's grace period. */
  async stop(graceSeconds: number = this.pod.spec.terminationGracePeriodSeconds ?? 30): Promise<void> {
    this.#child.kill("SIGTERM");
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), graceSeconds * 1000);
    await this.exited;
    clearTimeout(timer);
  }
}

/** Moves paths in the home folder or in a mount under `root`, and binds to the pod's address in place of every address. */
function localizer(pod: KubeObject, container, root: string, substitutions: Substitutions) {
  const folders = [HOME, ...(container.volumeMounts ?? []).map(({ mountPath }) => mountPath)];
  const isMoved = (path: string) => folders.some((folder) => `${path}/`.startsWith(join(folder, "/")));
  return (text: string) =>
    Object.entries({ "0.0.0.0:": `${pod.status.podIP}:`, ...substitutions }).reduce(
      (result, [from, to]) => result.replaceAll(from, to),
      text.replaceAll(/(?<=^|[=,])\/[^,]*/g, (path) => (isMoved(path) ? join(root, path) : path)),
    );
}

/**
 * Coder downloads its built-in PostgreSQL into its configuration folder, unless it is already there. The pod's user
 * links ours into that place, so a volume that this user cannot write to fails the start, as it would in a cluster.
 */
function withBuiltInPostgres(command: string[], configFolder: string): string[] {
  const script = 'mkdir -p "$1/postgres" && ln -sfn "$2" "$1/postgres/bin" && shift 2 && exec "$@"';
  return ["sh", "-c", script, "sh", configFolder, TOOLS, ...command];
}

/** Ends a built-in PostgreSQL that outlived its Coder, as the end of a container would. */
function stopBuiltInPostgres({ sandbox }: Machine, configFolder: string): Promise<unknown> | undefined {
  const data = join(configFolder, "postgres/data");
  if (!existsSync(join(data, "postmaster.pid"))) return undefined;
  const stop = unprivileged([join(TOOLS, "bin/pg_ctl"), "stop", "--mode=immediate", "-D", data]);
  return sandbox.run(stop).catch(() => {});
}

async function startProcess(
  machine: Machine,
  api: Client,
  pod: KubeObject,
  container,
  substitutions: Substitutions,
) {
  const { sandbox } = machine;
  const rendered = await containerEnv(pod, container, valuesReader(api, pod.metadata.namespace));
  const name = machine.newName(pod.metadata.name);
  const root = sandbox.path(name);
  unprivilegedFolder(join(root, HOME));
  await mountVolumes(machine, api, pod, container, root);

  const localize = localizer(pod, container, root, substitutions);
  const [program = "", ...args] = commandLine(container, rendered).map(localize);
  if (!PROGRAMS[program]) throw new Error(`This harness cannot run ${program}`);
  const env: Env = {
    HOME: join(root, HOME),
    USER: "coder",
    TMPDIR: unprivilegedFolder(join(root, "tmp")),
    SSL_CERT_DIR: join(root, "etc/ssl/certs"),
    ...Object.fromEntries(Object.entries(rendered).map(([key, value]) => [key, localize(value)])),
    ...machine.coderEnv,
  };
  const configFolder = env.CODER_CONFIG_DIR || join(env.HOME!, ".config/coderv2");
  const plain = [PROGRAMS[program], ...args];
  const usesBuiltIn = args[0] === "server" && !env.CODER_PG_CONNECTION_URL;
  const command = usesBuiltIn ? withBuiltInPostgres(plain, configFolder) : plain;
  const { runAsGroup, fsGroup } = pod.spec.securityContext ?? {};
  const groups = [runAsGroup, fsGroup].filter((id) => id !== undefined);
  const child = sandbox.spawn(name, unprivileged(command, groups), env);
  const run = new Container(pod, rendered, child, sandbox.path(`${name}.log`));
  sandbox.onClose(() => run.stop(0).then(() => stopBuiltInPostgres(machine, configFolder)));
  return run;
}

/**
 * Runs the init containers of a pod that has `status.podIP`, and then starts its container.
 * Rejects with MissingInput while it cannot start.
 */
export async function startContainer(
  machine: Machine,
  api: Client,
  pod: KubeObject,
  substitutions: Substitutions = {},
): Promise<Container> {
  const { containers, initContainers = [] } = pod.spec;
  if (containers.length > 1) throw new Error("This harness runs one container a pod");
  await attachClaims(machine, api, pod);
  for (const each of initContainers) {
    const init = await startProcess(machine, api, pod, each, substitutions);
    if ((await init.exited) !== 0) throw new Error(`Init container ${each.name} failed: ${init.log()}`);
  }
  return startProcess(machine, api, pod, containers[0], substitutions);
}
