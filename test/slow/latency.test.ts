// A Coder that is slow for good. No fault ever ends, so a sync that starts the same reads again never converges.
import { describe, expect, test } from "vitest";
import { NAMESPACE } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { isReady, KINDS } from "./kinds.ts";

describe.each(KINDS.map((each) => [each.title, each]))("%s", (_title, subject) => {
  const { kind, name } = subject;

  async function expectConvergence({ world, coder }) {
    const hasConverged = () => isReady(world, kind, name) && Boolean(subject.matchesSpec(world, coder));
    expect(hasConverged()).toBe(false);
    await world.clock.runUntil(hasConverged, 5 * MINUTE);
    expect(hasConverged(), JSON.stringify(world.get(kind, name).status)).toBe(true);
    const { sentWrites } = await world.during(() => world.run(MINUTE));
    expect([hasConverged(), sentWrites]).toEqual([true, []]);
    // Only the tokens of login sessions have no name. Coder lists none of them, so nobody could end one later.
    expect(coder.tokens.filter((token) => !token.name)).toEqual([]);
  }

  async function created(prepare) {
    const scene = await subject.start(prepare);
    scene.world.store.apply(subject.manifest());
    await expectConvergence(scene);
    return scene;
  }

  describe.each([1500, 2500, 3500])("on a Coder that takes %d ms a request", (ms) => {
    const slow = (coder) => coder.inject({}, { type: "slow", ms });

    test.each(Object.entries(subject.changes))("converges within 5 minutes after %s", async (_, change) => {
      const scene = await created(slow);
      change(scene.world, scene.coder);
      await expectConvergence(scene);
    });

    test("is deleted within 5 minutes, and leaves nothing in Coder", async () => {
      const { world, coder } = await created(slow);
      const [{ id }] = coder.changes
        .filter(({ action, by }) => action === "create" && by === "client")
        .slice(-1);
      world.store.delete(kind, NAMESPACE, name);
      await world.until(() => !world.get(kind, name), 5 * MINUTE);
      expect(coder.changes).toContainEqual(expect.objectContaining({ action: "delete", id }));
      expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
    });

    const moments = subject.recognisesLostCreate ? ["before", "after"] : ["before"];
    test.each(moments)(
      "converges within 5 minutes when a create gets a 502 %s it commits",
      async (moment) => {
        let failure;
        await created((coder) => {
          const fault = { type: "html", status: 502, afterCommit: moment === "after" };
          failure = coder.inject(subject.create, fault, { times: 1 });
          slow(coder);
        });
        expect(failure.hits).toBe(1);
      },
    );
  });
});
