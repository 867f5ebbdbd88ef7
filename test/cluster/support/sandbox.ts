// A folder and the processes that use it. Both go away when the sandbox closes or its owner dies.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CACHE, PATH, REPO } from "./programs.ts";
import { waitFor } from "./wait.ts";

export type Env = Record<string, string>;

const givenPorts = new Set<number>();

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  if (givenPorts.has(port)) return freePort();
  givenPorts.add(port);
  return port;
}

/** A long-running program, which can be killed and started again. */
export class Daemon {
  readonly name: string;
  readonly #sandbox: Sandbox;
  readonly #command: string[];
  readonly #env: Env;
  readonly #isReady: () => unknown;
  #child: ChildProcess | undefined;

  constructor(sandbox: Sandbox, name: string, command: string[], isReady: () => unknown, env: Env = {}) {
    this.name = name;
    this.#sandbox = sandbox;
    this.#command = command;
    this.#isReady = isReady;
    this.#env = env;
  }

  /** Undefined while it is not running. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** All that it has printed, in every run. */
  log(): string {
    return readFileSync(this.#sandbox.path(`${this.name}.log`), "utf8");
  }

  async start(): Promise<void> {
    if (this.#child) return;
    const child = (this.#child = this.#sandbox.spawn(this.name, this.#command, this.#env));
    const ended = new AbortController();
    child.once("error", (error) => ended.abort(error));
    child.once("close", (code) => {
      this.#child = undefined;
      ended.abort(new Error(`it exited with ${code}`));
    });
    await waitFor("it to be ready", this.#isReady, { timeoutMs: 120_000, signal: ended.signal }).catch(
      (error) => {
        throw new Error(`${this.name} did not start: ${error.message}\n${this.log().slice(-3000)}`);
      },
    );
  }

  /** Resolves to its exit code, which is null if the signal ended it. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    if (!this.#child) return null;
    this.#child.kill(signal);
    const [code] = await once(this.#child, "close");
    return code;
  }

  async restart(signal?: NodeJS.Signals): Promise<void> {
    await this.kill(signal);
    await this.start();
  }
}

export class Sandbox {
  /** Inside the repository, so that a build in it finds node_modules, unless other users must reach it. */
  readonly folder: string;
  readonly #workingDirectory: string;
  readonly #reaper: ChildProcess;
  readonly #closers: (() => unknown)[] = [];

  constructor({ forOtherUsers = false } = {}) {
    mkdirSync(CACHE, { recursive: true });
    this.folder = mkdtempSync(join(forOtherUsers ? tmpdir() : CACHE, "cluster-"));
    if (forOtherUsers) chmodSync(this.folder, 0o711);
    this.#workingDirectory = forOtherUsers ? this.folder : REPO;
    const script = fileURLToPath(new URL("reaper.mjs", import.meta.url));
    this.#reaper = spawn(process.execPath, [script, this.folder], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
  }

  /** None of the user's own settings, so that nothing here can reach a cluster of theirs. */
  get #env(): Env {
    return { PATH, HOME: this.folder, KUBECONFIG: this.path("admin.kubeconfig") };
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  write(name: string, content: string | Buffer): string {
    const path = this.path(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  spawn(name: string, [program, ...args]: string[], env: Env): ChildProcess {
    const log = openSync(this.path(`${name}.log`), "a");
    const child = spawn(program!, args, {
      cwd: this.#workingDirectory,
      env: { ...this.#env, ...env },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    const tell = (sign: string) =>
      this.#reaper.stdin!.writable && this.#reaper.stdin!.write(`${sign}${child.pid}\n`);
    if (child.pid) tell("+");
    child.once("exit", () => tell("-"));
    return child;
  }

  /** Runs a program to its end. Resolves to what it printed, or rejects with its errors. */
  run([program, ...args]: string[], { input = "", env = {} as Env } = {}): Promise<string> {
    return new Promise((resolve, reject) => {
      const options = { cwd: this.#workingDirectory, env: { ...this.#env, ...env }, maxBuffer: Infinity };
      const child = execFile(program!, args, options, (error, stdout) =>
        error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
      );
      // A program that fails before it reads its input reports that itself.
      child.stdin!.on("error", () => {}).end(input);
    });
  }

  /** These run last to first, before the processes are killed. */
  onClose(closer: () => unknown): void {
    this.#closers.unshift(closer);
  }

  async close(): Promise<void> {
    try {
      for (const closer of this.#closers.splice(0)) await closer();
    } finally {
      if (this.#reaper.stdin!.writable) {
        this.#reaper.stdin!.end();
        await once(this.#reaper, "exit");
      }
    }
  }
}
