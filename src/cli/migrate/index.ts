// `coder-sync migrate`: read the cluster, show a plan, and carry it out if asked.
import { redact } from "../../coder/redact.ts";
import { type ConfigMap, nameOf } from "../../kube/objects.ts";
import { type Api, ClusterError } from "./kubectl.ts";
import { type Input, ofKind, parentsIn, type Plan, type Step } from "./plan.ts";
import { readCluster } from "./snapshot.ts";
import { planTakeOver } from "./take-over.ts";
import { planUninstall } from "./uninstall.ts";

interface MigrateOptions {
  apply?: boolean;
  uninstall?: boolean;
  keepWorkloads?: boolean;
  namespace?: string;
  operatorNamespace: string;
  clusterDomain: string;
}

interface Environment extends Pick<Input, "hooks" | "externals"> {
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
async function carryOut(api: Api, tasks: Step[][]): Promise<boolean> {
  const versions = new Map<string, string>();
  let complete = true;
  for (const task of tasks) {
    for (const step of task) {
      const { uid, resourceVersion } = step.object.metadata;
      const written = await api.write(step, versions.get(uid) ?? resourceVersion).catch((error) => {
        if (!(error instanceof ClusterError)) throw error;
        throw new ClusterError(`${describeStep(step)}: ${error.message}`);
      });
      if (written === undefined) {
        complete = false;
        break;
      }
      versions.set(uid, written);
    }
  }
  return complete;
}

function makePlan(input: Input, options: MigrateOptions): Plan {
  const { namespace, operatorNamespace, uninstall } = options;
  const plan = uninstall ? planUninstall(input, options) : planTakeOver(input);
  const exists = (name: string) => ofKind(input, "Namespace").some(({ metadata }) => metadata.name === name);
  if (namespace !== undefined && !exists(namespace) && plan.tasks.length === 0)
    plan.blockers.push(`There is no namespace ${namespace}.`);
  const advice = "If the Go operator kept its cleanup records elsewhere, give --operator-namespace.";
  if (!uninstall && !exists(operatorNamespace) && parentsIn(input).length > 0)
    plan.notes.push(`There is no namespace ${operatorNamespace}. ${advice}`);
  return plan;
}

/** Resolves to the exit code. */
export async function migrate(environment: Environment, options: MigrateOptions): Promise<number> {
  const { api, hooks, externals, now, print, complain } = environment;
  const { namespace, operatorNamespace, clusterDomain } = options;
  const nonces = new Set<string>();
  const shown = new Set<string>();
  // Text from the cluster could quote a nonce, or hold codes that a terminal obeys.
  const clean = (text: string) => redact(text, [...nonces]).replaceAll(/[^\P{Cc}\n]/gu, "?");
  const unseen = (lines: string[]) => lines.filter((line) => !shown.has(line) && shown.add(line));

  /** Plans again for as long as objects change under the plan. Resolves to the last line to print. */
  async function run(): Promise<string> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const objects = await readCluster(api, hooks, operatorNamespace);
      const input = { objects, hooks, externals, namespace, operatorNamespace, clusterDomain, now: now() };
      for (const { data } of ofKind<ConfigMap>(input, "ConfigMap")) if (data?.nonce) nonces.add(data.nonce);
      const { tasks, notes, blockers } = makePlan(input, options);
      const title = shown.size === 0 ? "Plan" : "The cluster has changed, which adds";
      const steps = section(title, unseen(tasks.flat().map(describeStep)));
      for (const line of [...steps, ...section("Notes", unseen(notes))]) print(clean(line));

      if (blockers.length > 0) throw new ClusterError(section("Cannot go on", blockers).join("\n"));
      if (tasks.length === 0) return round === 0 ? "Nothing to change." : "Done.";
      if (!options.apply) return "Nothing was changed. To carry this out, add --apply.";
      if (await carryOut(api, tasks)) return "Done.";
    }
    throw new ClusterError("Some objects keep changing, so their steps are not done. Run this again.");
  }

  try {
    print(clean(`${options.uninstall ? "Uninstall" : "Take-over"} in ${await api.describe()}`));
    print(`\n${await run()}`);
    return 0;
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    complain(clean(error.message));
    return 1;
  }
}
