import { describe, expect, it } from "vitest";
import { externalPlane } from "../../support/manifests.ts";
import { MINUTE } from "../../support/world.ts";
import { appliedStage, emptyStage, FIRST, keySecret, OPT_IN, SECOND_VALUE } from "./stage.ts";

const leftovers = ({ world }) => world.get("CoderCleanup", "cluster").status.leftovers ?? [];

export function describeDeletion(subject) {
  describe("deleting", () => {
    it.each([
      ["plainly", (s) => s.remove()],
      ["in the foreground", (s) => s.remove({ propagation: "Foreground" })],
      ["with its namespace", (s) => s.world.delete("Namespace", "coder")],
      ["without its Secret", (s) => s.world.delete("Secret", "key").then(() => s.remove())],
    ])("leaves nothing in Coder when it goes %s", async (_name, remove) => {
      const s = await appliedStage(subject);
      await remove(s);
      expect([s.object(), s.things()]).toEqual([undefined, []]);
    });

    it("leaves it in Coder under Retain", async () => {
      const s = await appliedStage(subject, { deletionPolicy: "Retain" });
      await s.remove();
      expect([s.object(), s.seen().enabled]).toEqual([undefined, true]);
    });

    it.each([
      ["by itself", (s) => s.world.run(4 * MINUTE)],
      [
        "when its finalizer is stripped",
        (s) => s.world.patch(subject.kind, "it", { metadata: { finalizers: null } }),
      ],
    ])("goes %s while Coder hangs, and is swept later", async (_name, release) => {
      const s = await appliedStage(subject);
      s.coder.inject({}, { type: "hang" });
      await s.remove();
      expect(s.state()).toBe("Reconciling: DeletePending");
      await release(s);
      expect([s.object(), leftovers(s)[0].records[0].id]).toEqual([undefined, s.things()[0].id]);
      s.coder.heal();
      await s.world.run(5 * MINUTE);
      expect([s.things(), leftovers(s)]).toEqual([[], []]);
    });

    it("asks for a person when an intent's name is taken without its mark", async () => {
      const s = await emptyStage(subject);
      s.coder.inject({ method: "POST", path: subject.path }, { type: "reset" });
      await s.create();
      const theirs = subject.makeByHand(s.coder);
      s.world.store.delete(subject.kind, "coder", "it");
      await s.world.run(6 * MINUTE);
      expect([s.object(), s.things()]).toEqual([undefined, [theirs]]);
      expect(JSON.stringify(s.world.get("CoderCleanup", "cluster").status.conditions)).toContain(
        "ManualCleanupNeeded",
      );
    });

    it("is not swept with another namespace's token", async () => {
      const s = await appliedStage(subject);
      await s.world.apply(...externalPlane({ token: s.coder.token, namespace: "other", spec: OPT_IN }));
      await s.world.delete("CoderControlPlane", "main");
      await s.world.run(2 * MINUTE);
      await s.remove();
      await s.world.run(10 * MINUTE);
      expect([s.object(), s.things().length, leftovers(s).length]).toEqual([undefined, 1, 1]);
    });
  });
}

/** Puts an object with the Go operator's status into the cluster while no controller runs. */
async function takeOver(s, subject, status, meanwhile = () => {}) {
  s.world.metacontroller.stop();
  const { uid, resourceVersion } = s.world.store.apply(keySecret()).metadata;
  const token = {
    secretName: "key",
    secretKey: "value",
    secretUID: uid,
    secretResourceVersion: resourceVersion,
  };
  const object = s.world.store.apply(subject.manifest());
  s.world.store.setStatus(object, { observedGeneration: 1, ...status(token, object.metadata.uid) });
  meanwhile();
  return s.world.during(async () => {
    await s.world.metacontroller.start();
    await s.world.run(2 * MINUTE);
  });
}

export function describeTakeOver(subject) {
  const applied = (s) => (token) =>
    subject.goStatus(subject.makeByHand(s.coder, subject.asApplied(FIRST)), token);
  const createAttemptTime = "2026-10-01T00:00:00Z";

  describe("taking over from the Go operator", () => {
    it("sends nothing for what it had applied, and deletes that later", async () => {
      const s = await emptyStage(subject);
      const { sentWrites } = await takeOver(s, subject, applied(s));
      expect([s.state(), sentWrites]).toEqual(["Ready: Applied", []]);
      expect(s.object().status[subject.idField]).toBe(s.things()[0].id);
      await s.remove();
      expect(s.things()).toEqual([]);
    });

    it("sends a value that changed in between", async () => {
      const s = await emptyStage(subject);
      await takeOver(s, subject, applied(s), () => s.world.store.apply(keySecret(SECOND_VALUE)));
      expect([s.state(), s.seen().value]).toEqual(["Ready: Applied", SECOND_VALUE]);
    });

    it("respects an admin's disable from before", async () => {
      const s = await emptyStage(subject);
      const { sentWrites } = await takeOver(s, subject, applied(s), () => s.admin({ enabled: false }));
      expect([s.state(), sentWrites]).toEqual(["Stalled: DisabledExternally", []]);
    });

    it.each([undefined, "coder-k8s:ABCDEFGHIJKLMNOPQRSTUVWXYZ"])(
      "adopts its unfinished create, with nonce %s",
      async (createNonce) => {
        const s = await emptyStage(subject);
        const { sentWrites } = await takeOver(s, subject, (_token, uid) => {
          subject.makeByHand(s.coder, { display_name: createNonce ?? `coder-k8s:${uid}`, enabled: false });
          return { createAttemptTime, createNonce };
        });
        expect(sentWrites.map(({ method }) => method)).toEqual(["PATCH"]);
        expect(s.seen()).toMatchObject({ enabled: true, label: "It", value: FIRST });
      },
    );

    it("uses a mark for the next create", async () => {
      const s = await emptyStage(subject);
      const { sentWrites } = await takeOver(s, subject, () => ({ createAttemptTime }));
      expect(JSON.parse(sentWrites[0].body).display_name).toMatch(/^coder-k8s:[a-z2-7]{20}$/);
      expect(s.state()).toBe("Ready: Applied");
    });

    it("stops trusting the old label once a stranger holds the name", async () => {
      const s = await emptyStage(subject);
      subject.makeByHand(s.coder);
      await takeOver(s, subject, () => ({ createAttemptTime }));
      s.admin({ display_name: `coder-k8s:${s.object().metadata.uid}` });
      const { sentWrites } = await s.world.during(() => s.world.run(5 * MINUTE));
      expect([s.state(), sentWrites]).toEqual([`Stalled: ${subject.conflict}`, []]);
    });

    it("tries the delete and hands the ID over while Coder hangs", async () => {
      const s = await emptyStage(subject);
      const { sentWrites } = await takeOver(s, subject, applied(s), () => {
        s.coder.inject({}, { type: "hang" });
        const finalizers = [`metacontroller.io/compositecontroller-${subject.plural}`];
        s.world.store.patch(subject.kind, "coder", "it", { metadata: { finalizers } });
        s.world.store.delete(subject.kind, "coder", "it");
      });
      await s.world.run(3 * MINUTE);
      expect(sentWrites.map(({ method }) => method)).toContain("DELETE");
      expect([s.object(), leftovers(s)[0].records[0].id]).toEqual([undefined, s.things()[0].id]);
    });
  });
}
