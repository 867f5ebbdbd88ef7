// The table's rows: what each compares, and its target.
import { arrivalBesideHang, baselineArrival, costOfArrival, largeArrival, ourArrival } from "./arrival.ts";
import { callsAtRest, syncsAtRest, untilReady } from "./at-rest.ts";
import { Stage } from "./stage.ts";

export const ROWS = [
  "new",
  "thousand",
  "scale",
  "syncs",
  "calls",
  "calls-pods",
  "rest",
  "memory",
  "hang",
] as const;
/** It has no target, and runs only when named. */
export const EXTRA_ROW = "scale-baseline";
export type RowName = (typeof ROWS)[number] | typeof EXTRA_ROW;
/** These do not depend on Metacontroller's own speed, so its stand-in will do. */
export const WITH_STAND_IN: RowName[] = ["syncs", "rest"];

const [FEW, MANY, THOUSAND, LARGE] = [10, 200, 1000, 2000];
/** Both runs of 1,000 must finish to be compared, so the deadline of the run of 2,000 does not apply to them. */
const THOUSAND_WITHIN_MS = 5 * 60_000;
/** What the Go operator makes, by its source. */
const GO_OPERATOR_CALLS = 6;

export interface Row {
  row: RowName;
  work: string;
  unit: string;
  measured: number;
  baseline?: number;
  target: string;
  /** Undefined without a target, or without a result. */
  met?: boolean;
  detail: object;
}

export interface Plan {
  wanted: Set<RowName>;
  runs: number;
  profileTo: string | undefined;
  /** When a run of 2,000 is cut short, in milliseconds since this process began. */
  stopAt: number;
  report(row: Row): void;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

const medianOf = <Key extends string>(runs: Record<Key, number>[], key: Key) =>
  median(runs.map((run) => run[key]));
const atMost = (times: number, measured: number, baseline: number) => ({
  measured,
  baseline,
  target: `at most ${times} times`,
  met: measured <= times * baseline,
});

/** Runs take turns, so that a change in the machine's load hits both sides. */
async function takeTurns(stage: Stage, { wanted, runs }: Plan) {
  const [baseline, ours, besideHang] = [[], [], []] as any[][];
  while (ours.length < runs) {
    if (wanted.has("new")) baseline.push(await baselineArrival(stage, MANY));
    ours.push(await ourArrival(stage, MANY));
  }
  if (wanted.has("hang")) besideHang.push(await arrivalBesideHang(stage, MANY));
  return { baseline, ours, besideHang };
}

/** Resolves to our time for 200. */
async function arrivalRows(stage: Stage, plan: Plan): Promise<number> {
  const { baseline, ours, besideHang } = await takeTurns(stage, plan);
  const seconds = medianOf(ours, "seconds");
  const calls = medianOf(ours, "coderCalls");
  const residentMB = Math.max(...ours.map((run) => run.residentMB));
  const timed = (times: number, runs: any[], against: number) => ({
    unit: "s",
    ...atMost(times, medianOf(runs, "seconds"), against),
  });
  const rows: Row[] = [
    {
      row: "new",
      work: `${MANY} new provisioners`,
      ...timed(1.9, ours, medianOf(baseline, "seconds")),
      detail: { ours, baseline },
    },
    {
      row: "calls",
      work: "Coder calls per new provisioner",
      unit: "",
      measured: calls,
      baseline: GO_OPERATOR_CALLS,
      target: "at most 4",
      met: calls <= 4,
      detail: ours.map(({ routes }) => routes),
    },
    {
      row: "memory",
      work: "Peak resident memory of a replica",
      unit: "MB",
      measured: residentMB,
      target: "at most 120 MB",
      met: residentMB <= 120,
      detail: ours.map((run) => run.residentMB),
    },
    {
      row: "hang",
      work: `${MANY} new, beside ${MANY} on a Coder that hangs`,
      ...timed(2, besideHang, seconds),
      detail: besideHang,
    },
  ];
  for (const row of rows) if (plan.wanted.has(row.row)) plan.report(row);
  return seconds;
}

const largeWork = ({ arrived }: { arrived: number }, whose = "", count = LARGE) =>
  `${count} new provisioners${whose}${arrived < count ? ` (cut short with ${arrived} done)` : ""}`;

async function thousandRow(stage: Stage): Promise<Row> {
  const stopAt = () => performance.now() + THOUSAND_WITHIN_MS;
  const baseline = await baselineArrival(stage, THOUSAND, stopAt());
  const ours = await largeArrival(stage, THOUSAND, stopAt());
  const verdict = atMost(2.2, ours.seconds, baseline.seconds);
  const arrived = Math.min(ours.arrived, baseline.arrived);
  // If only our run was cut short, and that was already over the target, it has missed.
  const isDecided = arrived === THOUSAND || (baseline.arrived === THOUSAND && !verdict.met);
  return {
    row: "thousand",
    work: largeWork({ arrived }, "", THOUSAND),
    unit: "s",
    ...verdict,
    met: isDecided ? verdict.met : undefined,
    detail: { ours, baseline },
  };
}

export async function rowsWithoutPods(plan: Plan): Promise<void> {
  const { wanted, report, stopAt, profileTo } = plan;
  const needsOurs = (["new", "scale", "calls", "memory", "hang"] as const).some((row) => wanted.has(row));
  if (!needsOurs && !wanted.has("thousand") && !wanted.has(EXTRA_ROW)) return;
  await Stage.open({ pods: false, profileTo }, async (stage) => {
    const seconds = needsOurs ? await arrivalRows(stage, plan) : 0;
    if (wanted.has("scale")) {
      const detail = await largeArrival(stage, LARGE, stopAt);
      const verdict = atMost(12, detail.seconds, seconds);
      // A run that was cut short inside its target has shown neither.
      const met = verdict.met && detail.arrived < LARGE ? undefined : verdict.met;
      report({ row: "scale", work: largeWork(detail), unit: "s", ...verdict, met, detail });
    }
    if (wanted.has("thousand")) report(await thousandRow(stage));
    if (wanted.has(EXTRA_ROW)) {
      const small = await baselineArrival(stage, MANY);
      const large = await baselineArrival(stage, LARGE, stopAt);
      const figures = { unit: "s", measured: large.seconds, baseline: small.seconds, target: "none" };
      report({
        row: EXTRA_ROW,
        work: largeWork(large, ", baseline hook"),
        ...figures,
        detail: { small, large },
      });
    }
  });
}

async function restRow(stage: Stage, many: Parameters<typeof untilReady>[1]): Promise<Row> {
  const few = await stage.team("ours");
  await costOfArrival(stage, few, FEW - 1, () => untilReady(stage.cluster, few));
  const detail = await callsAtRest(stage, [many, few]);
  const work = `Coder calls at rest per replica and 30 s: ${MANY} against ${FEW}`;
  return {
    row: "rest",
    work,
    unit: "",
    ...atMost(2, detail.teams[0]!.calls, detail.teams[1]!.calls),
    detail,
  };
}

export async function rowsWithPods({ wanted, runs, report, profileTo }: Plan): Promise<void> {
  if (!(["calls-pods", "rest", "syncs"] as const).some((row) => wanted.has(row))) return;
  await Stage.open({ pods: true, profileTo }, async (stage) => {
    const team = await stage.team("ours");
    const cost = await costOfArrival(stage, team, MANY, () => untilReady(stage.cluster, team));
    if (wanted.has("calls-pods")) {
      const work = "Coder calls per new provisioner, until its daemon is seen";
      report({ row: "calls-pods", work, unit: "", measured: cost.coderCalls, target: "none", detail: cost });
    }
    if (wanted.has("rest")) report(await restRow(stage, team));
    if (wanted.has("syncs")) {
      const detail = await syncsAtRest(stage, team, runs);
      const [measured, baseline] = [
        medianOf(detail.ours, "perSecond"),
        medianOf(detail.baseline, "perSecond"),
      ];
      const verdict = { measured, baseline, target: "at least 0.5 times", met: measured >= baseline / 2 };
      report({ row: "syncs", work: "Syncs a second at rest", unit: "", ...verdict, detail });
    }
  });
}
