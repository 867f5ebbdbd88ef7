// Does the ledger's I/O: makes the reads and writes that the planner asks for, and hands it the answers.
import { buildInfo } from "../coder/api.ts";
import type { CoderClient } from "../coder/client.ts";
import type { Progress } from "../ledger/draft.ts";
import { organizationOf } from "../ledger/evidence.ts";
import { asFailure } from "../ledger/failure.ts";
import { isPlace, type LedgerInput, type Mode } from "../ledger/input.ts";
import { plan } from "../ledger/plan.ts";
import type { Problem } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import {
  type Answer,
  type Read,
  readKey,
  type Step,
  type Task,
  type Write,
  type Written,
} from "../ledger/steps.ts";
import type { Connection, ConnectionFor } from "./connections.ts";
import { type DesiredResource, explainRefusal, type ExternalResource, may, rulesOf } from "./external.ts";
import type { ReconcileContext } from "./hook.ts";

/** All that the planner is told, apart from what the context and the kind's resource give. */
export interface Job extends Omit<LedgerInput, "rules" | "marks" | "now" | "placeFor"> {
  connectionFor: ConnectionFor;
}

async function settle<T>(call: Promise<T>): Promise<Answer<T>> {
  try {
    return { value: await call };
  } catch (error) {
    return { failure: asFailure(error) };
  }
}

async function list(
  external: ExternalResource,
  { stored }: Job,
  coder: CoderClient,
  organization: string | undefined,
) {
  const listed = await external.list(coder, organization);
  const live = stored.records.find(({ state }) => state === "applied" || state === "unpublished");
  const isMissing =
    live?.id && organizationOf(live) === organization && !listed.some(({ id }) => id === live.id);
  if (!external.get || !isMissing) return listed;
  const { value, failure } = await settle(external.get(coder, { id: live.id, organization }));
  if (failure && failure.kind !== "absent") throw failure;
  return value ? [...listed, value] : listed;
}

async function read(
  external: ExternalResource,
  job: Job,
  context: ReconcileContext,
  question: Read,
): Promise<unknown> {
  const { coder } = question.place as Connection;
  const { permission, secret } = external;
  if ("again" in question && question.again) context.coder.forgetReads();
  switch (question.type) {
    case "list":
      return list(external, job, coder, question.organization);
    case "survey": {
      const { organizationID, organizationName } = question;
      if (external.survey) return external.survey(coder, organizationName);
      return { organizationID, listed: await list(external, job, coder, organizationID) };
    }
    case "seesAll":
      return permission
        ? may(coder, permission, "read", question.organization)
        : external.seesAll?.(coder, question.organization);
    case "deploymentID":
      return (await buildInfo(coder)).deployment_id;
    case "identify":
      return secret?.identify(coder, question.value);
    case "inUse":
    case "isBusy": {
      const asked = secret?.[question.type]?.(coder, question) ?? Promise.resolve(true);
      return explainRefusal(asked, external, coder, "read", question.organization);
    }
  }
}

async function write(external: ExternalResource, { mode }: Job, step: Write): Promise<Written> {
  const { coder } = step.place as Connection;
  const organization = organizationOf(step.record);
  if (step.type === "delete") {
    const deleted = external.delete(coder, { id: step.record.id, name: step.name, organization });
    await explainRefusal(deleted, external, coder, "delete", organization);
    return {};
  }
  if (step.type === "reissue") return { value: await external.secret?.reissue?.(coder, step.observed) };
  const desired = (mode as Mode & { type: "sync" }).desired as DesiredResource;
  const { name, displayName, record } = step;
  const created = desired.create({ name, displayName, organizationID: record.organizationID });
  return explainRefusal(created, external, coder, "create", organization);
}

/** The value of an unwanted record may be in no Secret any more, so Coder's text about it could not be redacted. */
function connectionOf({ connectionFor }: Job, record: LedgerRecord): Connection | Problem {
  const connection = connectionFor(record);
  const unwanted = ["abandoned", "replaced", "retired"].includes(record.state);
  return unwanted && isPlace(connection)
    ? { ...connection, coder: connection.coder.withoutQuotes() }
    : connection;
}

const rulesByResource = new WeakMap<ExternalResource, LedgerInput["rules"]>();

export async function execute(
  external: ExternalResource,
  job: Job,
  context: ReconcileContext,
): Promise<Progress> {
  const { marks, now, clock } = context;
  const rules = rulesByResource.get(external) ?? rulesOf(external);
  rulesByResource.set(external, rules);
  const input = {
    rules,
    marks,
    now,
    placeFor: (record: LedgerRecord) => connectionOf(job, record),
    ...job,
  };
  let progress: Progress = { ledger: job.stored, outcome: { state: "idle" } };

  // Tasks run side by side. Each plans from the latest progress, and only a finished plan becomes the new progress.
  async function runTask(task: Task): Promise<void> {
    const observations = new Map<string, Answer>();
    let planned = plan(input, progress, task, observations, clock.now());
    while (planned.reads) {
      const observe = async (each: Read) =>
        observations.set(readKey(each), await settle(read(external, job, context, each)));
      await Promise.all(planned.reads.map(observe));
      planned = plan(input, progress, task, observations, clock.now());
    }
    progress = planned.progress;
    for (const event of planned.events) context.record(event);
    await Promise.all(planned.next.map(runInOrder));
  }

  async function runInOrder(steps: Step[]): Promise<void> {
    for (const step of steps) {
      if (step.type !== "create" && step.type !== "reissue" && step.type !== "delete") await runTask(step);
      else
        await runTask({ type: "recordWrite", write: step, answer: await settle(write(external, job, step)) });
    }
  }

  await runTask({ type: "start" });
  return progress;
}
