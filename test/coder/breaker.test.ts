import { describe, expect, test } from "vitest";
import { logIn } from "../../hooks/control-plane/api.ts";
import { createKey, deleteKey, listKeys } from "../../hooks/provisioner/api.ts";
import { buildInfo, getOrganization } from "../../src/coder/api.ts";
import { failure, world } from "./world.ts";

describe("a Coder that hangs", () => {
  async function hung() {
    const it = world();
    it.fake.inject({}, { type: "hang" });
    const { result: timeout } = await it.timed(listKeys(it.coder(), it.org));
    return { ...it, timeout };
  }

  test("is failed fast, in the words of the timeout", async () => {
    const { coder, fake, timeout, org } = await hung();
    const fast = {
      kind: timeout.kind,
      message: timeout.message,
      detail: "failing-fast",
      mayHaveLanded: false,
    };
    expect(await failure(listKeys(coder(), org))).toMatchObject(fast);
    expect(await failure(listKeys(coder(), "another"))).toMatchObject(fast);
    expect(fake.requests).toHaveLength(1);
  });

  test("is sent no second write on a route that hangs", async () => {
    const { coder, fake, timed, org } = world();
    fake.inject({}, { type: "hang" });
    await timed(deleteKey(coder(), org, "a"));
    const { result } = await timed(deleteKey(coder(), org, "b"));
    expect(result).toMatchObject({ detail: "failing-fast", mayHaveLanded: false });
    expect(fake.requests).toHaveLength(1);
  });

  test("is still asked on its other routes", async () => {
    const { coder, fake, org } = await hung();
    fake.heal();
    expect(await buildInfo(coder())).toHaveProperty("deployment_id");
    expect(await createKey(coder(), org, { name: "k" })).toHaveLength(43);
    expect((await failure(listKeys(coder(), org))).detail).toBe("failing-fast");
  });

  test("does not affect another control plane", async () => {
    const { coder, fake, org } = await hung();
    fake.heal();
    expect(await listKeys(coder({ key: "other" }), org)).toEqual([]);
  });

  test("is probed by one call at a time", async () => {
    const { coder, fake, clock, timed, org } = await hung();
    await clock.run(10_000);
    const probe = listKeys(coder(), org);
    expect((await failure(listKeys(coder(), org))).detail).toBe("failing-fast");
    expect((await timed(probe)).result.detail).toBe("timeout");
    expect((await failure(listKeys(coder(), org))).detail).toBe("failing-fast");
    expect(fake.requests).toHaveLength(2);
  });

  test("is trusted again after a probe that reads two things at once", async () => {
    const { coder, fake, clock, timed, org } = await hung();
    fake.heal();
    fake.inject({}, { type: "slow", ms: 10 });
    await clock.run(10_000);
    const other = fake.person.createOrganization("other").id;
    const listBoth = (first, second) => timed(Promise.all([listKeys(first, org), listKeys(second, other)]));
    const probe = coder();
    expect((await listBoth(probe, probe)).result).toEqual([[], []]);
    expect((await listBoth(coder(), coder())).result).toEqual([[], []]);
  });

  test("is probed again when the probe's caller hangs up", async () => {
    const { gateway, target, coder, fake, clock, timed, org } = world();
    fake.inject({}, { type: "hang" });
    await timed(deleteKey(coder(), org, "k"));
    await clock.run(10_000);
    const caller = new AbortController();
    const probe = failure(deleteKey(gateway.begin(caller).connect(target), org, "k"));
    caller.abort();
    expect((await probe).detail).toBe("aborted");
    fake.heal();
    expect((await failure(deleteKey(coder(), org, "k"))).kind).toBe("absent");
  });

  test("holds two calls that ask the same for one timeout, not two", async () => {
    const { coder, fake, timed } = world();
    fake.inject({}, { type: "hang" });
    const { result, ms } = await timed(Promise.all([1, 2].map(() => failure(buildInfo(coder())))));
    expect([ms, ...result.map((error) => error.detail)]).toEqual([4000, "timeout", "timeout"]);
  });

  test("holds only three calls once it has been silent for a second", async () => {
    const { coder, fake, clock, timed } = world();
    fake.inject({}, { type: "hang" });
    const ask = (name) => failure(getOrganization(coder(), name));
    const held = [ask("a")];
    await clock.run(1001);
    held.push(ask("b"), ask("c"));
    expect(await timed(ask("d"))).toMatchObject({ ms: 0, result: { detail: "failing-fast" } });
    expect(fake.requests).toHaveLength(held.length);
  });

  test("is not mistaken for a busy one that keeps answering", async () => {
    const { coder, clock, timed } = world({ latencyMs: 400 });
    const calls = [];
    for (let i = 0; i < 50; i++, await clock.run(100))
      calls.push(failure(getOrganization(coder(), `org-${i}`)));
    const { result } = await timed(Promise.all(calls));
    expect(new Set(result.map((error) => error.kind))).toEqual(new Set(["absent"]));
  });
});

describe("a rate limit", () => {
  test("is failed fast until its pause is over, in Coder's words", async () => {
    const { coder, fake, clock, org } = world();
    fake.inject({}, { type: "rate-limit" }, { times: 1 });
    const { kind, message } = await failure(listKeys(coder(), org));
    await clock.run(500);
    const fast = {
      kind,
      message,
      status: 429,
      detail: "failing-fast",
      retryAfterMs: 1500,
      mayHaveLanded: false,
    };
    expect(await failure(listKeys(coder(), org))).toMatchObject(fast);
    expect(await buildInfo(coder())).toHaveProperty("deployment_id");
    await clock.run(1500);
    expect(await listKeys(coder(), org)).toEqual([]);
  });

  test("doubles its pause up to 2 minutes, though other routes work, and starts over after a success", async () => {
    const { coder, fake, clock, org } = world();
    fake.inject({ path: "/provisionerkeys" }, { type: "rate-limit" }, { times: 8 });
    const pauses = [];
    for (let i = 0; i < 8; i++) {
      await buildInfo(coder());
      pauses.push((await failure(listKeys(coder(), org))).retryAfterMs);
      await clock.run(pauses[i]);
    }
    expect(pauses).toEqual([2000, 4000, 8000, 16_000, 32_000, 64_000, 120_000, 120_000]);
    await listKeys(coder(), org);
    fake.inject({}, { type: "rate-limit" });
    expect((await failure(listKeys(coder(), org))).retryAfterMs).toBe(2000);
  });

  test("counts concurrent refusals as one", async () => {
    const { coder, fake, timed } = world({ latencyMs: 5 });
    fake.inject({}, { type: "rate-limit" });
    const { result } = await timed(
      Promise.all(["a", "b", "c"].map((name) => failure(getOrganization(coder(), name)))),
    );
    expect(result.map((error) => error.retryAfterMs)).toEqual([2000, 2000, 2000]);
  });

  test.each([
    [0, undefined, 1600],
    [0.999_999, undefined, 2400],
    [0.5, "45", 45_000],
    [0.5, "1", 2000],
    [0.5, "Thu, 01 Jan 2026 00:01:00 GMT", 60_000],
    [0.5, "soon", 2000],
    [0.5, "99999999", 600_000],
  ])("with jitter %d and Retry-After %s pauses for %d ms", async (jitter, retryAfter, pauseMs) => {
    const { coder, fake } = world({ gateway: { random: () => jitter } });
    fake.inject({}, { type: "rate-limit", retryAfter });
    expect((await failure(buildInfo(coder()))).retryAfterMs).toBe(pauseMs);
  });

  test("does not repeat the secret of the call that met it", async () => {
    const { coder, fake } = world();
    fake.inject({}, { type: "echo-secret", status: 429 });
    await failure(logIn(coder(), { email: "a@b.test", password: "hunter2hunter2" }));
    const next = await failure(logIn(coder(), { email: "c@d.test", password: "another-password" }));
    expect(next.detail).toBe("failing-fast");
    expect(next.message).toBe("Coder answered 429: Refused [REDACTED] [REDACTED]");
  });
});
