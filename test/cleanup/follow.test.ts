import { expect, test } from "vitest";
import { followTenant } from "../../hooks/cleanup/task/follow.ts";

test("a task stores an ID that it learns from its tenant before it sweeps that record", () => {
  const intent = { ownerUID: "u", attempt: 1, state: "abandoned", markKey: "k" };
  const owner = { object: { metadata: {} }, records: [{ ...intent, state: "retired", id: "a" }] };
  const overdue = { isWithdrawn: () => true, deadline: () => 0 };

  const first = followTenant([{ phase: "Sweeping", record: intent }], owner, overdue, 1000);
  const second = followTenant(first, owner, overdue, 1000);
  expect([...first, ...second].map(({ phase, record }) => [phase, record.id])).toEqual([
    ["Copied", "a"],
    ["Sweeping", "a"],
  ]);
});
