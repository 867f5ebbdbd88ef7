// All of the command's I/O. kubectl brings every way of signing in to a cluster, and adds nothing to the package.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { KubeObject } from "../../kube/objects.ts";
import type { Step } from "./plan.ts";

export interface Query {
  /** As kubectl names it, with its group. */
  type: string;
  /** Every namespace, if absent. */
  namespace?: string;
  selector?: string;
}

export type Api = Pick<Kubectl, "describe" | "list" | "write">;

export class ClusterError extends Error {}

const OUTDATED = /^Error from server \((Conflict|NotFound)\)/m;

function locate({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): string[] {
  const [version, group = ""] = apiVersion.split("/").reverse();
  const type = group ? `${kind}.${version}.${group}` : kind;
  return [...(namespace ? [`--namespace=${namespace}`] : []), "--", type, name];
}

/** Good for the kinds that a plan deletes, whose plurals are regular. */
function pathOf({ apiVersion, kind, metadata: { namespace = "", name } }: KubeObject): string {
  const root = apiVersion === "v1" ? "api" : "apis";
  return `/${root}/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${encodeURIComponent(name)}`;
}

export class Kubectl {
  readonly #flags: string[];

  constructor({ kubeconfig, context }: { kubeconfig?: string; context?: string }) {
    const given = Object.entries({ kubeconfig, context }).filter(([, value]) => value !== undefined);
    this.#flags = given.map(([name, value]) => `--${name}=${value}`);
  }

  #run(args: string[]): Promise<string> {
    return new Promise((resolve, reject) => {
      execFile("kubectl", [...this.#flags, ...args], { maxBuffer: Infinity }, (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        const cause = error.code === "ENOENT" ? "kubectl is not on PATH." : stderr.trim() || error.message;
        reject(new ClusterError(cause));
      });
    });
  }

  /** Through a private file, since other users of this machine can read a command line. */
  async #send(body: object, args: (file: string) => string[]): Promise<string | undefined> {
    const folder = await mkdtemp(join(tmpdir(), "coder-sync-"));
    const file = join(folder, "body.json");
    try {
      await writeFile(file, JSON.stringify(body));
      return await this.#run(args(file));
    } catch (error) {
      if (error instanceof ClusterError && OUTDATED.test(error.message)) return undefined;
      throw error;
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  /** Which cluster this is, for a person. */
  describe(): Promise<string> {
    // It fails where there is no context, and kubectl would otherwise try localhost.
    const format = "context {.contexts[0].name} at {.clusters[0].cluster.server}";
    return this.#run(["config", "view", "--minify", `--output=jsonpath=${format}`]);
  }

  async list({ type, namespace, selector }: Query): Promise<KubeObject[]> {
    const scope = namespace === undefined ? "--all-namespaces" : `--namespace=${namespace}`;
    const filter = selector ? [`--selector=${selector}`] : [];
    return JSON.parse(await this.#run(["get", type, scope, ...filter, "--output=json"])).items;
  }

  /** Resolves to the new resourceVersion, or to undefined if the object is no longer at the given one. */
  async write(step: Step, resourceVersion: string | undefined): Promise<string | undefined> {
    const { object } = step;
    if (step.verb === "delete") {
      const preconditions = { uid: object.metadata.uid, resourceVersion };
      const options = { apiVersion: "v1", kind: "DeleteOptions", preconditions };
      // Only a raw delete takes preconditions. Its answer can hold the object, so it is dropped.
      const args = (file: string) => ["delete", `--raw=${pathOf(object)}`, `--filename=${file}`];
      return (await this.#send({ ...options, propagationPolicy: step.propagation }, args)) && "deleted";
    }
    const patch = { ...step.patch, metadata: { ...step.patch.metadata, resourceVersion } };
    return this.#send(patch, (file) => [
      "patch",
      "--type=merge",
      `--patch-file=${file}`,
      ...(step.verb === "patch-status" ? ["--subresource=status"] : []),
      "--output=jsonpath={.metadata.resourceVersion}",
      ...locate(object),
    ]);
  }
}
