import { describe, expect, it } from "vitest";
import { READ_GRACE_MS } from "../../../src/controller/readiness.ts";
import { externalPlane } from "../../support/manifests.ts";
import { MINUTE } from "../../support/world.ts";
import {
  ADMINS,
  appliedStage,
  bodies,
  emptyStage,
  FIRST,
  keySecret,
  NOTICE_MS,
  OPT_IN,
  SECOND_VALUE,
} from "./stage.ts";

export function describeOwnership(subject) {
  const POST = { method: "POST", path: subject.path };

  describe("creating", () => {
    it("creates it disabled under a mark, then names and enables it, and rests", async () => {
      const s = await emptyStage(subject);
      const { sentWrites } = await s.world.during(() => s.create());
      expect(bodies(sentWrites)).toEqual([
        expect.objectContaining({
          enabled: false,
          display_name: expect.stringMatching(/^coder-k8s:[a-z2-7]{20}$/),
        }),
        { display_name: "It", enabled: true },
      ]);
      expect(s.seen()).toMatchObject({ enabled: true, label: "It", value: FIRST });
      expect(s.state()).toBe("Ready: Applied");
      expect(s.object().status).toMatchObject({
        [subject.idField]: s.things()[0].id,
        enabled: true,
        appliedGeneration: 1,
      });
      expect(await s.stirring()).toEqual([]);
      expect(s.world.syncErrors).toEqual([]);
    });

    it("never touches a stranger's of that name, even one labelled with the object's UID", async () => {
      const s = await emptyStage(subject);
      const theirs = subject.makeByHand(s.coder);
      await s.create();
      s.admin({ display_name: `coder-k8s:${s.object().metadata.uid}` });
      expect(await s.stirring()).toEqual([]);
      expect(s.state()).toBe(`Stalled: ${subject.conflict}`);
      expect(s.message()).toContain(theirs.id);
      expect((await s.world.during(() => s.remove())).sentWrites).toEqual([]);
      expect(s.object()).toBeUndefined();
      expect(s.things()).toEqual([theirs]);
    });

    it.each([
      ["its answer is lost", { type: "lose-answer" }],
      ["it commits late", { type: "commit-late", ms: 20_000, reset: true }],
      ["a 400 hides its commit", { type: "fail", status: 400, message: "No.", afterCommit: true }],
    ])("ends with exactly one when %s", async (_name, fault) => {
      const s = await emptyStage(subject);
      s.coder.inject(POST, fault, { times: 1 });
      s.world.store.apply(keySecret());
      await s.world.apply(subject.manifest());
      await s.world.apply(keySecret(SECOND_VALUE));
      await s.world.run(3 * MINUTE);
      expect(s.coder.changes.filter(({ action }) => action === "create")).toHaveLength(1);
      expect(s.seen()).toMatchObject({ enabled: true, value: SECOND_VALUE });
      expect(s.state()).toBe("Ready: Applied");
    });

    it("finds it by its mark when the status with its ID is lost", async () => {
      const s = await emptyStage(subject);
      s.loseStatusAfter("POST");
      await s.create();
      await s.world.run(MINUTE);
      expect(s.things()).toHaveLength(1);
      expect(s.state()).toBe("Ready: Applied");
    });

    it("does not adopt a replacement that shows its old mark", async () => {
      const s = await appliedStage(subject);
      const [{ display_name }] = bodies(
        s.coder.requests.filter((r) => r.method === "POST" && r.path.includes(subject.path)),
      );
      subject.deleteByHand(s.coder, s.things()[0]);
      const theirs = subject.makeByHand(s.coder, { display_name });
      await s.edit({ displayName: "Edited" });
      expect(s.state()).toBe(`Stalled: ${subject.conflict}`);
      await s.remove();
      expect(s.things()).toEqual([theirs]);
      expect(s.seen().label).toBe(display_name);
    });

    it("repeats a rejected create only after an edit, and hides the value that Coder echoes", async () => {
      const s = await emptyStage(subject);
      const fault = s.coder.inject(POST, { type: "echo-secret" });
      await s.create();
      expect(await s.stirring()).toEqual([]);
      expect([s.state(), fault.hits]).toEqual(["Stalled: CoderRejected", 1]);
      expect(s.message()).toContain("[REDACTED]");
      fault.remove();
      await s.edit({ displayName: "Edited" });
      expect(s.state()).toBe("Ready: Applied");
    });

    it("reports a create's answer with another name", async () => {
      const s = await emptyStage(subject);
      s.coder.inject(POST, {
        type: "rewrite",
        change: (answer) => ({ ...answer, name: "other", slug: "other" }),
      });
      await s.create();
      const reasons = s.world.exchanges.map(({ answer }) => answer?.body?.status?.conditions?.[0].reason);
      expect(reasons).toContain("CoderAnswerMismatch");
      expect(s.things()).toHaveLength(1);
    });

    it("writes no status while Coder keeps failing", async () => {
      const s = await appliedStage(subject);
      s.coder.inject({ path: subject.path }, { type: "fail" });
      await s.world.run(NOTICE_MS + READ_GRACE_MS);
      expect(s.state()).toBe("Reconciling: CoderUnavailable");
      expect(await s.stirring()).toEqual([]);
    });

    it("does not take a gap in Coder's list for a delete", async () => {
      const s = await appliedStage(subject);
      s.coder.inject({ method: "GET", path: subject.path }, { type: "filtered-list" });
      expect(await s.stirring()).toEqual([]);
      expect(s.state()).toBe("Ready: Applied");
    });

    it("keeps it when the control plane is made again for the same Coder", async () => {
      const s = await appliedStage(subject);
      await s.world.delete("CoderControlPlane", "main");
      await s.world.run(NOTICE_MS);
      expect(s.state()).toBe("Reconciling: ControlPlaneNotReady");
      const { sentWrites } = await s.world.during(() =>
        s.world.apply(...externalPlane({ token: s.coder.token, spec: OPT_IN })),
      );
      expect([s.state(), sentWrites]).toEqual(["Ready: Applied", []]);
    });

    it("creates nothing in another database until a person forgets the record", async () => {
      const s = await appliedStage(subject);
      const { id } = s.things()[0];
      s.coder.wipe({ keepTokens: true });
      await s.world.run(5 * MINUTE);
      expect([s.state(), s.things()]).toEqual(["Stalled: CoderDeploymentChanged", []]);
      expect(s.message()).toContain(`coder.com/forget-records=${id}`);
      await s.world.patch(subject.kind, "it", {
        metadata: { annotations: { "coder.com/forget-records": id } },
      });
      expect([s.state(), s.things().length]).toEqual(["Ready: Applied", 1]);
    });

    it("advises no forgetting while nobody can tell which database is there", async () => {
      const s = await appliedStage(subject);
      s.coder.wipe({ keepTokens: true });
      await s.world.run(5 * MINUTE);
      s.coder.inject({}, { type: "down" });
      await s.world.run(2 * MINUTE);
      expect(s.state()).toBe("Reconciling: CoderUnavailable");
      expect(s.message()).not.toContain("forget-records");
    });
  });

  describe("importing", () => {
    const importing = (id) => ({ annotations: { "coder.com/import-id": id } });

    it("waits for the control plane's leave, then takes it over in place", async () => {
      const s = await emptyStage(subject);
      const { id } = subject.makeByHand(s.coder);
      await s.create({}, importing(id));
      expect([s.state(), s.seen().value]).toEqual(["Stalled: ImportNotAllowed", ADMINS]);
      await s.world.patch("CoderControlPlane", "main", { spec: { allowImports: true } });
      expect(s.object().status[subject.idField]).toBe(id);
      expect([s.state(), s.seen().value, s.seen().label]).toEqual(["Ready: Applied", FIRST, "It"]);
      await s.remove();
      expect(s.things()).toEqual([]);
    });

    it("gives advice that works once the imported thing is deleted", async () => {
      const s = await emptyStage(subject, { allowImports: true });
      const theirs = subject.makeByHand(s.coder);
      await s.create({}, importing(theirs.id));
      subject.deleteByHand(s.coder, theirs);
      await s.world.run(NOTICE_MS);
      expect(s.message()).toContain("remove the annotation coder.com/import-id and edit");
      await s.world.patch(subject.kind, "it", { metadata: importing(null) });
      await s.edit({ displayName: "Edited" });
      expect(s.state()).toBe("Ready: Applied");
    });

    it("refuses the ID of one with another name", async () => {
      const s = await emptyStage(subject, { allowImports: true });
      const { id } = subject.makeByHand(s.coder, {}, "other");
      const { sentWrites } = await s.world.during(() => s.create({}, importing(id)));
      expect([s.state(), sentWrites]).toEqual(["Stalled: ImportRefused", []]);
    });
  });
}
