import { expect, test } from "vitest";
import { followTenant } from "../../hooks/cleanup/task/follow.ts";
import { isHandedOver } from "../../src/controller/handover.ts";
import { asGroups } from "../../src/kube/protocol.ts";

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

test.each([
  ["has proved its ID gone", { markKey: undefined }, true],
  ["has yet to learn its ID", { markKey: "k" }, false],
])("a record's hand-over to a task that %s", (_, copy, isDone) => {
  const record = { ownerUID: "u", attempt: 1, state: "retired", id: "a" };
  const entry = { phase: "Sweeping", record: { ...record, state: "abandoned", id: undefined, ...copy } };
  const task = {
    apiVersion: "coder.com/v1alpha1",
    kind: "CoderCleanupTask",
    metadata: { name: "team.u" },
    status: { entries: [entry] },
  };
  expect(isHandedOver(asGroups([task]), { metadata: { namespace: "team", uid: "u" } }, [record])).toBe(
    isDone,
  );
});
