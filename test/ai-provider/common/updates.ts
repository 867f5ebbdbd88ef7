import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../support/world.ts";
import {
  ADMINS,
  appliedStage,
  bodies,
  emptyStage,
  FIRST,
  keySecret,
  NOTICE_MS,
  ORIGIN,
  OTHER_ORIGIN,
  PATCH,
  SECOND_VALUE,
  THIRD,
} from "./stage.ts";

const MISHAPS = [
  ["nothing goes wrong", () => {}],
  ["an answer is lost", (s) => s.coder.inject(PATCH, { type: "lose-answer" }, { times: 1 })],
  ["a request is lost", (s) => s.coder.inject(PATCH, { type: "reset" }, { times: 1 })],
  [
    "a write lands late",
    (s) => s.coder.inject(PATCH, { type: "commit-late", ms: 25_000, reset: true }, { times: 1 }),
  ],
  ["a status write is lost", (s) => s.loseStatusAfter("PATCH")],
];

async function expectRest(s, seen) {
  await s.world.run(3 * MINUTE);
  expect(s.seen()).toMatchObject(seen);
  expect(s.state()).toBe("Ready: Applied");
  expect(await s.stirring()).toEqual([]);
  const reasons = s.world.exchanges.map(({ answer }) => answer?.body?.status?.conditions?.[0].reason ?? "");
  expect(reasons.filter((reason) => reason.endsWith("Externally"))).toEqual([]);
}

export function describeUpdates(subject) {
  describe.each(MISHAPS)("updating when %s", (_name, mishap) => {
    it("ends with the last of two new values", async () => {
      const s = await appliedStage(subject);
      mishap(s);
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.world.apply(keySecret(THIRD));
      await expectRest(s, { value: THIRD, enabled: true });
    });

    it("ends with the first value if the Secret goes back to it", async () => {
      const s = await appliedStage(subject);
      mishap(s);
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.world.apply(keySecret(FIRST));
      await expectRest(s, { value: FIRST, enabled: true });
    });

    it("enables again what it disabled for withdrawn consent", async () => {
      const s = await appliedStage(subject);
      mishap(s);
      await s.consent(false);
      await s.consent(true);
      await expectRest(s, { enabled: true });
    });

    it("leaves it disabled if an admin disables it just after the first enable", async () => {
      const s = await emptyStage(subject);
      mishap(s);
      s.world.store.apply(keySecret());
      s.world.store.apply(subject.manifest());
      await s.world.until(() => s.things().length > 0 && s.seen().enabled, 2 * MINUTE);
      s.admin({ enabled: false });
      await s.world.run(5 * MINUTE);
      expect([s.state(), s.seen().enabled]).toEqual(["Stalled: DisabledExternally", false]);
    });

    it("never pairs one origin's value with another origin", async () => {
      const s = await appliedStage(subject);
      const pairs = new Set();
      s.coder.onChange = () => pairs.add(`${new URL(s.seen().url).origin} ${s.seen().value}`);
      mishap(s);
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.world.apply({
        ...keySecret(THIRD, OTHER_ORIGIN),
        metadata: { ...keySecret(THIRD, OTHER_ORIGIN).metadata, name: "next" },
      });
      await s.edit(subject.aimedAt(OTHER_ORIGIN, { name: "next", key: "value" }));
      await expectRest(s, { value: THIRD, url: OTHER_ORIGIN });
      pairs.delete(`${ORIGIN} ${SECOND_VALUE}`);
      expect([...pairs]).toEqual([`${OTHER_ORIGIN} ${THIRD}`]);
    });
  });

  describe("updating", () => {
    it("sends nothing for a Secret's new metadata, on any replica", async () => {
      const s = await appliedStage(subject);
      s.world.restartReplicas();
      const touch = () => s.world.patch("Secret", "key", { metadata: { labels: { team: "a" } } });
      expect((await s.world.during(touch)).sentWrites).toEqual([]);
    });

    it("changes nothing when every earlier request is replayed", async () => {
      const s = await appliedStage(subject);
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.consent(false);
      await s.consent(true);
      await s.edit({ displayName: "Edited" });
      s.admin({ enabled: false });
      const changes = s.coder.changes.length;
      const earlier = s.world.exchanges
        .map(({ call }) => call)
        .filter(({ path }) => path === `/hooks/${subject.plural}/sync`);
      expect(earlier.length).toBeGreaterThan(10);
      for (const { path, body } of earlier) {
        const answer = s.world.call(path, body);
        await s.world.run(SECOND);
        await answer;
      }
      expect(s.coder.changes).toHaveLength(changes);
    });

    it("puts an ordinary field back", async () => {
      const s = await appliedStage(subject);
      s.admin({ display_name: "Theirs" });
      const { sentWrites } = await s.world.during(() => s.world.run(NOTICE_MS));
      expect(bodies(sentWrites)).toEqual([{ display_name: "It" }]);
    });

    it.each([
      ["DisabledExternally", (s) => s.admin({ enabled: false })],
      ["DeletedExternally", (s) => subject.deleteByHand(s.coder, s.things()[0])],
      [subject.keyChanged, (s) => s.admin(subject.tampering(ADMINS))],
    ])("stalls as %s until the spec is edited", async (reason, act) => {
      const s = await appliedStage(subject);
      act(s);
      const { sentWrites } = await s.world.during(async () => {
        await s.world.apply(keySecret(SECOND_VALUE));
        await s.world.run(NOTICE_MS);
      });
      expect([s.state(), sentWrites]).toEqual([`Stalled: ${reason}`, []]);
      expect(await s.stirring()).toEqual([]);
      await s.edit({ displayName: "Edited" });
      expect(s.seen()).toMatchObject({ enabled: true, value: SECOND_VALUE, label: "Edited" });
      expect(s.state()).toBe("Ready: Applied");
      const creates = s.coder.requests.filter(
        ({ method, path }) => method === "POST" && path.includes(subject.path),
      );
      expect(new Set(bodies(creates).map((body) => body.display_name)).size).toBe(
        reason === "DeletedExternally" ? 2 : 1,
      );
    });

    it("does not repeat a rejected update until something changes", async () => {
      const s = await appliedStage(subject);
      const fault = s.coder.inject(PATCH, { type: "echo-secret" });
      await s.world.apply(keySecret(SECOND_VALUE));
      expect(await s.stirring()).toEqual([]);
      expect([s.state(), fault.hits]).toEqual(["Stalled: CoderRejected", 1]);
      fault.remove();
      await s.world.apply(keySecret(THIRD));
      await expectRest(s, { value: THIRD });
    });

    it("sends the spec's disable although its new value is rejected", async () => {
      const s = await appliedStage(subject);
      s.coder.inject(({ body }) => body?.includes(SECOND_VALUE), {
        type: "fail",
        status: 400,
        message: "no",
      });
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.edit({ enabled: false });
      await s.world.run(NOTICE_MS);
      expect([s.state(), s.seen().enabled, await s.stirring()]).toEqual([
        "Stalled: CoderRejected",
        false,
        [],
      ]);
    });

    it("does not hammer a Coder that ignores an update", async () => {
      const s = await appliedStage(subject);
      const keepName = (answer) => {
        s.admin({ display_name: "It" });
        return { ...answer, display_name: "It" };
      };
      const fault = s.coder.inject(PATCH, { type: "rewrite", change: keepName });
      await s.edit({ displayName: "Edited" });
      await s.world.run(9 * MINUTE);
      expect([s.state(), fault.hits]).toEqual(["Stalled: CoderAnswerMismatch", 1]);
      fault.remove();
      await expectRest(s, { label: "Edited" });
    });
  });
}
