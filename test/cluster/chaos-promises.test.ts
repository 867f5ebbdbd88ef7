// The chaos run is worth something only if its judgements can fail. These need no cluster.
import { expect, test } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { isOnRecord, SecretScanner, tookRecordedName, trueEnd } from "./chaos-promises.ts";

const marks = new Marks(["a mark key"]);
const secret = "aB3".repeat(14) + "z";
const key: any = {
  id: "k",
  name: "pool",
  organization: "o",
  created_at: "2026-01-01T00:01:00Z",
  tags: {},
  secret,
};
const intent: any = {
  ownerUID: "u",
  attempt: 1,
  name: "pool",
  organizationID: "o",
  intendedAt: "2026-01-01T00:00:00Z",
};

test("a key is on record only by its ID, or by an intent that can have made it", () => {
  const holds = (change, subject = key) => isOnRecord(subject, [{ ...intent, ...change }], marks);
  expect([holds({}), holds({ id: "k" })]).toEqual([true, true]);
  for (const change of [{ id: "j" }, { name: "x" }, { organizationID: "p" }, { intendedAt: "2026-01-02" }])
    expect(holds(change)).toBe(false);
  const marked = { ...key, name: `pool-${marks.mark(marks.fingerprint, "u", 1)}` };
  expect([1, 2].map((attempt) => holds({ markKey: marks.fingerprint, attempt }, marked))).toEqual([
    true,
    false,
  ]);
});

test("a stranger's deleted key is excused only if it had just taken a recorded key's name", () => {
  const deletion = (id, at): any => ({ kind: "key", action: "delete", id, at, thing: key });
  const excused = (at, recorded) =>
    tookRecordedName(deletion("theirs", at), [deletion("k", 0)], new Set(recorded));
  expect([excused(100, ["k"]), excused(9000, ["k"]), excused(100, [])]).toEqual([true, false, false]);
});

test("a secret is found inside other text, plain or in base64", () => {
  const scanner = new SecretScanner();
  scanner.add(secret);
  const texts = [`x${secret}y`, `"${btoa(secret)}"`, "c".repeat(43)];
  expect(texts.map((text) => scanner.finds(text))).toEqual([true, true, false]);
});

test("a provisioner has ended only if Coder bears its reason out", () => {
  const end = (reason, keys, held = secret) => {
    const conditions = [{ type: "Ready", status: "True", reason, lastTransitionTime: "" }];
    const status = { observedGeneration: 1, provisionerKeyID: "k", conditions };
    const metadata = { name: "pool", uid: "u", generation: 1 };
    const truth = { keys, now: 0, organizationID: () => "o", held: () => held };
    return trueEnd({ kind: "CoderProvisioner", metadata, spec: { key: {} }, status }, truth);
  };
  expect([end("Running", [key]), end("KeyNameInUse", [{ ...key, id: "j" }])]).toEqual([
    "Running",
    "KeyNameInUse",
  ]);
  const untrue = [end("Running", []), end("Running", [key], "x"), end("KeyNameInUse", [key])];
  expect([...untrue, end("ReplacementsThrottled", [key])].filter(Boolean)).toEqual([]);
});
