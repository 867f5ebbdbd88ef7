import { describe, expect, test } from "vitest";
import { failure, world } from "./world.ts";

describe("a Coder that hangs", () => {
  async function hung() {
    const it = world();
    it.fake.inject({}, { type: "hang" });
    const { result: timeout } = await it.timed(it.coder().buildInfo());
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
    expect(await failure(coder().listKeys(org))).toMatchObject(fast);
    expect(await failure(coder().deleteKey(org, "k"))).toMatchObject(fast);
    expect(fake.requests).toHaveLength(1);
  });

  test("does not affect another control plane", async () => {
    const { coder, fake, org } = await hung();
    fake.heal();
    expect(await coder({ key: "other" }).listKeys(org)).toEqual([]);
  });

  test("is probed by one call at a time", async () => {
    const { coder, fake, clock, timed, org } = await hung();
    await clock.run(10_000);
    const probe = coder().buildInfo();
    expect((await failure(coder().buildInfo())).detail).toBe("failing-fast");
    expect((await timed(probe)).result.detail).toBe("timeout");
    expect((await failure(coder().listKeys(org))).detail).toBe("failing-fast");
    expect(fake.requests).toHaveLength(2);
  });

  test("is trusted again after a probe that reads two things at once", async () => {
    const { coder, fake, clock, timed, org } = await hung();
    fake.heal();
    fake.inject({}, { type: "slow", ms: 10 });
    await clock.run(10_000);
    const probe = coder();
    expect((await timed(Promise.all([probe.listKeys(org), probe.listProviders()]))).result).toEqual([[], []]);
    expect((await timed(Promise.all([coder().listKeys(org), coder().listProviders()]))).result).toEqual([
      [],
      [],
    ]);
  });

  test("is probed again when the probe's caller hangs up", async () => {
    const { gateway, target, coder, fake, clock, org } = await hung();
    await clock.run(10_000);
    const caller = new AbortController();
    const probe = failure(gateway.begin(caller).connect(target).deleteKey(org, "k"));
    caller.abort();
    await probe;
    fake.heal();
    expect(await coder().listKeys(org)).toEqual([]);
  });

  test("releases those who wait for a follow-up with the first timeout", async () => {
    const { coder, fake, timed } = world();
    fake.inject({}, { type: "hang" });
    const { result, ms } = await timed(Promise.all([1, 2].map(() => failure(coder().buildInfo()))));
    expect([ms, ...result.map((error) => error.detail)]).toEqual([4000, "timeout", "failing-fast"]);
  });

  test("holds only three calls once it has been silent for a second", async () => {
    const { coder, fake, clock, timed } = world();
    fake.inject({}, { type: "hang" });
    const ask = (name) => failure(coder().organization(name));
    const held = [ask("a")];
    await clock.run(1001);
    held.push(ask("b"), ask("c"));
    expect(await timed(ask("d"))).toMatchObject({ ms: 0, result: { detail: "failing-fast" } });
    expect(fake.requests).toHaveLength(held.length);
  });

  test("is not mistaken for a busy one that keeps answering", async () => {
    const { coder, clock, timed } = world({ latencyMs: 400 });
    const calls = [];
    for (let i = 0; i < 50; i++, await clock.run(100)) calls.push(failure(coder().organization(`org-${i}`)));
    const { result } = await timed(Promise.all(calls));
    expect(new Set(result.map((error) => error.kind))).toEqual(new Set(["absent"]));
  });
});

describe("a rate limit", () => {
  test("is failed fast until its pause is over, in Coder's words", async () => {
    const { coder, fake, clock, org } = world();
    fake.inject({}, { type: "rate-limit" }, { times: 1 });
    const { kind, message } = await failure(coder().listKeys(org));
    await clock.run(500);
    const fast = {
      kind,
      message,
      status: 429,
      detail: "failing-fast",
      retryAfterMs: 1500,
      mayHaveLanded: false,
    };
    expect(await failure(coder().createKey(org, { name: "k" }))).toMatchObject(fast);
    await clock.run(1500);
    expect(await coder().listKeys(org)).toEqual([]);
  });

  test("doubles its pause up to 2 minutes, though other routes work, and starts over after a success", async () => {
    const { coder, fake, clock, org } = world();
    fake.inject({ path: "/provisionerkeys" }, { type: "rate-limit" }, { times: 8 });
    const pauses = [];
    for (let i = 0; i < 8; i++) {
      await coder().buildInfo();
      pauses.push((await failure(coder().listKeys(org))).retryAfterMs);
      await clock.run(pauses[i]);
    }
    expect(pauses).toEqual([2000, 4000, 8000, 16_000, 32_000, 64_000, 120_000, 120_000]);
    await coder().listKeys(org);
    fake.inject({}, { type: "rate-limit" });
    expect((await failure(coder().listKeys(org))).retryAfterMs).toBe(2000);
  });

  test("counts concurrent refusals as one", async () => {
    const { coder, fake, timed } = world({ latencyMs: 5 });
    fake.inject({}, { type: "rate-limit" });
    const { result } = await timed(
      Promise.all(["a", "b", "c"].map((name) => failure(coder().organization(name)))),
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
    expect((await failure(coder().buildInfo())).retryAfterMs).toBe(pauseMs);
  });

  test("does not repeat the secret of the call that met it", async () => {
    const { coder, fake } = world();
    fake.inject({}, { type: "echo-secret", status: 429 });
    await failure(coder().login({ email: "a@b.test", password: "hunter2hunter2" }));
    expect((await failure(coder().buildInfo())).message).toBe(
      "Coder answered 429: Refused [REDACTED] [REDACTED]",
    );
  });
});
