// In these tests Coder's error holds a value that no Secret shows, so that no redaction could remove it.
import { describe, expect, test } from "vitest";
import {
  appliedStage,
  FIRST,
  keySecret,
  NOTICE_MS,
  PATCH,
  SECOND_VALUE,
} from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { running as runningPlane } from "../control-plane/support.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { MINUTE } from "../support/world.ts";
import { BY_BOOTSTRAP, running, SECRET, UPDATE } from "../workspace-proxy/support.ts";
import { EVERY_KIND, worldForEveryKind } from "./every-kind.ts";

const UNSEEN = "a-value-that-no-secret-shows";
const DELETE = { method: "DELETE" };
const echo = (value = UNSEEN, status = 400) => ({ type: "fail", status, message: `Cannot handle ${value}` });

/** Every status and every log line so far must name the failure, and leave Coder's text out. */
function expectUnquoted(world, status = 400) {
  const said = JSON.stringify([world.exchanges.map(({ answer }) => answer?.body?.status), world.events]);
  expect([said.includes(`Coder answered ${status}`), said.includes("Cannot handle")]).toEqual([true, false]);
}

describe.each([provider, server])("$kind does not quote", (subject) => {
  test("the rejection of a new credential", async () => {
    const s = await appliedStage(subject);
    s.coder.inject(PATCH, echo(FIRST));
    await s.world.apply(keySecret(SECOND_VALUE));
    expect(s.state()).toBe("Stalled: CoderRejected");
    expectUnquoted(s.world);
  });

  test("the rejection of another update, though an admin may have replaced the value unnoticed", async () => {
    const s = await appliedStage(subject);
    s.coder.inject(PATCH, echo());
    await s.edit({ displayName: "Edited" });
    expectUnquoted(s.world);
  });

  test("a failed list, which covers the credentials of others", async () => {
    const s = await appliedStage(subject);
    s.coder.inject({ path: subject.path }, echo(UNSEEN, 500));
    await s.world.run(NOTICE_MS);
    expectUnquoted(s.world, 500);
  });
});

test.each(EVERY_KIND)("the deletion of %s is not quoted", async (_name, manifest) => {
  const world = await worldForEveryKind();
  await world.apply(manifest);
  world.coder.inject(DELETE, echo());
  await world.delete(manifest.kind, "it");
  await world.run(10 * MINUTE);
  expectUnquoted(world);
});

test("the reads with which a bootstrap proxy proves its deletion are not quoted", async () => {
  const world = await running(BY_BOOTSTRAP);
  await world.run(MINUTE);
  const message = "Resource not found or you do not have access to this resource";
  world.coder.inject(DELETE, { type: "fail", status: 404, message });
  world.coder.inject({ method: "GET" }, echo());
  await world.delete("CoderWorkspaceProxy", "eu");
  expectUnquoted(world);
});

test.each([
  [...EVERY_KIND[0], { tags: { size: "large" } }],
  [...EVERY_KIND[1], { proxyName: "other" }],
  [...EVERY_KIND[2], { bootstrap: { proxyName: "other" } }],
])("the cleanup after %s is replaced is not quoted", async (_name, manifest, _path, spec) => {
  const world = await worldForEveryKind();
  await world.apply(manifest);
  world.coder.inject(DELETE, echo());
  await world.patch(manifest.kind, "it", { spec });
  await world.run(20 * MINUTE);
  expectUnquoted(world);
});

test("the reissue of a proxy's lost token is not quoted", async () => {
  const world = await running(BY_BOOTSTRAP);
  await world.run(MINUTE);
  world.coder.inject(UPDATE, echo());
  await world.delete("Secret", SECRET);
  await world.run(NOTICE_MS);
  expectUnquoted(world);
});

test("the revocation of an earlier operator token is not quoted", async () => {
  const { world, coder, skip } = await runningPlane();
  coder.inject(DELETE, echo());
  await skip(3 * 24 * 60 * MINUTE);
  await world.run(5 * MINUTE);
  expectUnquoted(world);
});
