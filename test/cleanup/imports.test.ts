import { describe, expect, test } from "vitest";
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject } from "../mcp-server/subject.ts";
import { externalPlane } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { SHARED } from "../tenants/support.ts";
import { TASK } from "./support.ts";

const SERVER = "CoderMCPServer";
const ALLOWING = { ...OPT_IN, allowImports: true };
const importing = (id) => ({ annotations: { "coder.com/import-id": id } });
const key = (namespace = "coder") => ({ ...keySecret(), metadata: { ...keySecret().metadata, namespace } });

/** Whatever the object is called, it means the same slug. */
const server = (name, metadata = {}) => subject.manifest({ displayName: name }, { name, ...metadata });

async function start(options = {}) {
  const world = await World.withControlPlane({ spec: ALLOWING, ...options });
  await world.apply(key());
  return { world, coder: world.coder };
}

const byHand = (coder) => subject.makeByHand(coder).id;

describe("an ID that one object has", () => {
  test.each(["coder", "other"])(
    "is refused to a second in namespace %s, whose deletion deletes nothing",
    async (namespace) => {
      const { world, coder } = await start();
      if (namespace !== "coder")
        await world.apply(
          ...externalPlane({ token: coder.token, namespace, spec: ALLOWING }),
          key(namespace),
        );
      const id = byHand(coder);
      await world.apply(server("first", importing(id)));
      const { sentWrites } = await world.during(async () => {
        await world.apply(server("second", { ...importing(id), namespace }));
        expect(world.state(SERVER, "second", namespace)).toBe("Stalled: ImportRefused");
        const holder = namespace === "coder" ? "CoderMCPServer first" : "An object in another namespace";
        expect(world.condition(SERVER, "second", "Ready", namespace).message).toContain(
          `${holder} already manages`,
        );
        await world.delete(SERVER, "second", { namespace });
        await world.run(3 * MINUTE);
      });
      expect([sentWrites, world.state(SERVER, "first"), world.store.list(TASK)]).toEqual([
        [],
        "Ready: Applied",
        [],
      ]);
      expect(coder.mcpServers).toMatchObject([{ id, config: { display_name: "first" } }]);
    },
  );

  test("is refused if the first made it and the second is annotated later, until the first lets it go", async () => {
    const { world, coder } = await start();
    await world.apply(server("first"));
    await world.apply(server("second"));
    const [{ id }] = coder.mcpServers;
    await world.patch(SERVER, "second", { metadata: importing(id) });
    expect(world.state(SERVER, "second")).toBe("Stalled: ImportRefused");

    await world.patch(SERVER, "first", { spec: { deletionPolicy: "Retain" } });
    await world.delete(SERVER, "first");
    expect(world.state(SERVER, "second")).toBe("Ready: Applied");
    expect(coder.mcpServers).toMatchObject([{ id, config: { display_name: "second" } }]);
  });
});

test.each(["search", "coder"])(
  "what a tenant made is refused to an object in namespace %s, whose deletion deletes nothing",
  async (namespace) => {
    const tenants = [{ namespaces: ["payments", "search"], kinds: [SERVER], allowImports: true }];
    const { world, coder } = await start({ spec: { ...ALLOWING, tenants } });
    const shared = (manifest) => ({ ...manifest, spec: { ...manifest.spec, controlPlaneRef: SHARED } });
    await world.apply(key("payments"), key("search"), shared(server("first", { namespace: "payments" })));
    const [{ id }] = coder.mcpServers;
    await world.apply(shared(server("second", { ...importing(id), namespace })));
    expect(world.state(SERVER, "second", namespace)).toBe("Stalled: ImportRefused");
    await world.delete(SERVER, "second", { namespace });
    await world.run(3 * MINUTE);
    expect(coder.mcpServers).toMatchObject([{ id, config: { display_name: "first" } }]);
  },
);

test.each([1, 2, 3, 4])(
  "of two objects that import one ID at once, exactly one gets it (order %i)",
  async (seed) => {
    const { world, coder } = await start({ seed });
    world.lag = () => world.random.int(0, 300);
    const id = byHand(coder);
    await world.apply(server("a", importing(id)), server("b", importing(id)));
    await world.run(MINUTE);
    expect(["a", "b"].map((name) => world.state(SERVER, name)).sort()).toEqual([
      "Ready: Applied",
      "Stalled: ImportRefused",
    ]);
  },
);

test("without CoderCleanup an import waits, and says for what", async () => {
  const { world, coder } = await start({ cleanup: false });
  await world.apply(server("first", importing(byHand(coder))));
  expect(world.state(SERVER, "first")).toBe("Reconciling: WaitingForCleanup");
});

test("an ID that the object also forgets is not imported, again and again", async () => {
  const { world, coder } = await start();
  const id = byHand(coder);
  await world.apply(server("first", importing(id)));
  await world.patch(SERVER, "first", { metadata: { annotations: { "coder.com/forget-records": id } } });
  await world.run(MINUTE);
  expect(world.state(SERVER, "first")).toBe("Stalled: ImportRefused");
  expect(world.condition(SERVER, "first", "Ready").message).toContain("coder.com/forget-records");
  expect(world.get(SERVER, "first").status.attempts).toBe(1);
});
