// `npm run bench`. docs/performance.md has the method.
import { availableParallelism, cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { IS_REAL, WHICH_METACONTROLLER } from "../cluster/support/metacontroller.ts";
import { whyNoCluster } from "../cluster/support/programs.ts";
import {
  EXTRA_ROW,
  type Row,
  type RowName,
  ROWS,
  rowsWithoutPods,
  rowsWithPods,
  WITH_STAND_IN,
} from "./rows.ts";

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}

const options = new Command("npm run bench --")
  .description("Needs Linux, Kubernetes' programs (or micromamba to install them), and METACONTROLLER_BIN.")
  .addOption(new Option("--only <row...>", "measure only these rows").choices([...ROWS, EXTRA_ROW]))
  .option("--json", "print every figure as JSON")
  .option("--runs <count>", "repeats of each short row", wholeNumber, 3)
  .option("--seconds <limit>", "stop the run of 2,000 this long after the start", wholeNumber, 900)
  .option(
    "--profile <folder>",
    "write CPU profiles of the replicas and Metacontroller there, which slows them",
  )
  .parse()
  .opts();

function whySkipped(row: RowName): string | undefined {
  if (process.platform !== "linux") return "CPU time and memory are read from Linux's /proc";
  const needsReal = !IS_REAL && !WITH_STAND_IN.includes(row);
  return whyNoCluster() ?? (needsReal ? "set METACONTROLLER_BIN to a Metacontroller binary" : undefined);
}

const rounded = (value: number) => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

function cellsOf({ row, work, unit, measured, baseline, target, met }: Row): string[] {
  const figure = (value?: number) => (value === undefined ? "" : `${rounded(value)} ${unit}`.trim());
  const ratio = baseline ? (measured / baseline).toFixed(2) : "";
  const verdict = met === undefined ? "" : met ? "met" : "MISSED";
  return [row, work, figure(measured), figure(baseline), ratio, target, verdict];
}

function table(rows: Row[]): string {
  const lines = [["Row", "Work", "Measured", "Baseline", "Ratio", "Target", ""], ...rows.map(cellsOf)];
  const width = (column: number) => Math.max(...lines.map((line) => line[column]!.length));
  return lines
    .map((line) =>
      line
        .map((cell, at) => cell.padEnd(width(at)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

const asked: RowName[] = options.only ?? [...ROWS];
const skipped = asked.flatMap((row) => (whySkipped(row) ? [{ row, why: whySkipped(row) }] : []));
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]} at the start`;
console.error(`${machine}; ${WHICH_METACONTROLLER}`);

const rows: Row[] = [];
const plan = {
  wanted: new Set(asked.filter((row) => !whySkipped(row))),
  runs: options.runs,
  profileTo: options.profile && resolve(options.profile),
  stopAt: options.seconds * 1000,
  report(row: Row) {
    rows.push(row);
    console.error(`[${Math.round(performance.now() / 1000)} s] ${cellsOf(row).filter(Boolean).join(" | ")}`);
  },
};
// A failure in one cluster leaves the other's figures standing.
for (const measure of [rowsWithPods, rowsWithoutPods]) {
  await measure(plan).catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
}

rows.sort((a, b) => asked.indexOf(a.row) - asked.indexOf(b.row));
const shorten = (_: string, value: unknown) => (typeof value === "number" ? rounded(value) : value);
console.log(options.json ? JSON.stringify({ machine, rows, skipped }, shorten, 2) : table(rows));
for (const { row, why } of skipped) console.error(`SKIPPED ${row}: ${why}`);
if (rows.length === 0) process.exitCode = 1;
