// The trace's lines about the cluster: each change of a ledger or a verdict, and each Secret that changes.
import { describe, recordsOf, verdictOf } from "./records.ts";

const FLAGS = ["unanswered", "neverApplied", "reissue", "drainUntil"];

function summary(record) {
  const flags = FLAGS.filter((flag) => record[flag]);
  const parts = [
    `#${record.attempt}`,
    record.state,
    record.id?.slice(0, 8),
    ...flags,
    record.problem?.reason,
  ];
  return parts.filter(Boolean).join(" ");
}

function stateOf(object) {
  const records = recordsOf(object).map(summary).join(", ");
  return `${verdictOf(object)?.reason ?? "new"}${records && ` [${records}]`}`;
}

export function followWrites(sim) {
  sim.store.onWrite(({ verb, object, before }) => {
    if (object.kind.startsWith("Coder")) {
      if (verb === "delete") sim.note(`${describe(object)} is gone`);
      else if (before && stateOf(object) !== stateOf(before))
        sim.note(`${describe(object)}: ${stateOf(object)}`);
    } else if (object.kind === "Secret" && object.metadata.ownerReferences) {
      const { "coder.com/attempt": holds, "coder.com/awaited-attempt": awaits } =
        object.metadata.annotations ?? {};
      const says = `${holds ? `holds #${holds}` : "is written"}${awaits ? `, awaits #${awaits.split("/")[1]}` : ""}`;
      if (verb === "delete") sim.note(`${describe(object)} is gone`);
      else if (sim.verbose || !before || object.data !== before.data) sim.note(`${describe(object)} ${says}`);
    }
    if (sim.verbose) sim.note(`  ${verb} ${describe(object)} @${object.metadata.resourceVersion}`);
  });
}
