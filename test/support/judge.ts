// What must hold of every answer, whatever the test is about.
import assert from "node:assert/strict";

const SUMMARY = ["Ready", "Reconciling", "Stalled"];

export function judgeStatus(status) {
  if (!status?.conditions) return;
  const summary = status.conditions.filter(({ type }) => SUMMARY.includes(type));
  // A finalizer that lets go restates whatever is there, such as the Go operator's conditions.
  if (summary.length === 0) return;
  assert.equal(
    summary.filter((condition) => condition.status === "True").length,
    1,
    "one summary condition is true",
  );
  assert.equal(new Set(summary.map(({ reason }) => reason)).size, 1, "summary conditions share their reason");
  const types = status.conditions.map(({ type }) => type);
  assert.equal(new Set(types).size, types.length, `conditions are distinct: ${types}`);
}

/** The first of the secrets that the text shows, plainly or in base64. */
export function findLeak(text, secrets) {
  for (const secret of secrets) {
    if (text.includes(secret) || text.includes(Buffer.from(secret).toString("base64"))) return secret;
  }
  return undefined;
}

/** All of an answer but the `stringData` of its Secrets, which is the one place for a value. */
export function publicText(body) {
  return JSON.stringify(body ?? {}, (key, value) => (key === "stringData" ? undefined : value));
}
