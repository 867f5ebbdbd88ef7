// `coder-sync migrate`: read the cluster, show a plan, and carry it out if asked.
import { redact } from "../../coder/redact.ts";
import type { ConfigMap } from "../../kube/objects.ts";
import { type Api, ClusterError } from "./kubectl.ts";
import { type Input, nameOf, parentsIn, type Plan, type Step, type Task } from "./plan.ts";
import { readCluster } from "./snapshot.ts";
import { planTakeOver } from "./take-over.ts";
import { planUninstall } from "./uninstall.ts";

export interface MigrateOptions {
  apply?: boolean;
  uninstall?: boolean;
  keepWorkloads?: boolean;
  namespace?: string;
  operatorNamespace: string;
}

export interface Environment extends Pick<Input, "hooks" | "externals"> {
  api: Api;
  now(): number;
  print(line: string): void;
  complain(line: string): void;
}

const MAX_ROUNDS = 10;

const describeStep = ({ object, summary }: Step) => `${nameOf(object)}: ${summary}`;

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", `${title}:`, ...lines.map((line) => `  ${line}`)] : [];
}

/** A task stops at an object that has changed. Resolves to whether every task ran to its end. */
async function carryOut(api: Api, tasks: Task[]): Promise<boolean> {
  const versions = new Map<string, string>();
  let whole = true;
  for (const task of tasks) {
    for (const step of task) {
      const { uid, resourceVersion } = step.object.metadata;
      const written = await api.write(step, versions.get(uid) ?? resourceVersion).catch((error) => {
        throw error instanceof ClusterError
          ? new ClusterError(`${describeStep(step)}: ${error.message}`)
          : error;
      });
      if (written === undefined) {
        whole = false;
        break;
      }
      versions.set(uid, written);
    }
  }
  return whole;
}

class Run {
  readonly #environment: Environment;
  readonly #options: MigrateOptions;
  readonly #nonces = new Set<string>();
  readonly #shown = new Set<string>();

  constructor(environment: Environment, options: MigrateOptions) {
    this.#environment = environment;
    this.#options = options;
  }

  /** Text from the cluster could quote a nonce, or hold codes that a terminal obeys. */
  clean(text: string): string {
    return redact(text, [...this.#nonces]).replaceAll(/[^\P{Cc}\n]/gu, "?");
  }

  /** Prints what this run has not shown yet. */
  async plan(): Promise<Plan> {
    const { api, hooks, externals, now, print } = this.#environment;
    const { namespace, operatorNamespace, uninstall } = this.#options;
    const objects = await readCluster(api, hooks, operatorNamespace);
    for (const { kind, data } of objects as ConfigMap[])
      if (kind === "ConfigMap" && data?.nonce) this.#nonces.add(data.nonce);
    const input = { objects, hooks, externals, namespace, operatorNamespace, now: now() };
    const plan = uninstall ? planUninstall(input, this.#options) : planTakeOver(input);
    const exists = (name: string) =>
      objects.some(({ kind, metadata }) => kind === "Namespace" && metadata.name === name);
    if (namespace !== undefined && !exists(namespace) && plan.tasks.length === 0)
      plan.blockers.push(`There is no namespace ${namespace}.`);
    if (!uninstall && !exists(operatorNamespace) && parentsIn(input).length > 0)
      plan.notes.push(
        `There is no namespace ${operatorNamespace}. If the Go operator kept its cleanup records elsewhere, give --operator-namespace.`,
      );

    const unseen = (lines: string[]) =>
      lines.filter((line) => !this.#shown.has(line) && this.#shown.add(line));
    const title = this.#shown.size === 0 ? "Plan" : "The cluster has changed, which adds";
    const lines = [
      ...section(title, unseen(plan.tasks.flat().map(describeStep))),
      ...section("Notes", unseen(plan.notes)),
    ];
    for (const line of lines) print(this.clean(line));
    return plan;
  }

  /** Resolves to the last line to print. */
  async finish(): Promise<string> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const { tasks, blockers } = await this.plan();
      if (blockers.length > 0) throw new ClusterError(section("Cannot go on", blockers).join("\n"));
      if (tasks.length === 0) return round === 0 ? "Nothing to change." : "Done.";
      if (!this.#options.apply) return "Nothing was changed. To carry this out, add --apply.";
      if (await carryOut(this.#environment.api, tasks)) return "Done.";
    }
    throw new ClusterError("Some objects keep changing, so their steps are not done. Run this again.");
  }
}

/** Resolves to the exit code. */
export async function migrate(environment: Environment, options: MigrateOptions): Promise<number> {
  const run = new Run(environment, options);
  try {
    environment.print(
      run.clean(`${options.uninstall ? "Uninstall" : "Take-over"} in ${await environment.api.describe()}`),
    );
    environment.print(`\n${await run.finish()}`);
    return 0;
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    environment.complain(run.clean(error.message));
    return 1;
  }
}
