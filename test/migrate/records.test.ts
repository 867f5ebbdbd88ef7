import { describe, expect, test } from "vitest";
import {
  cleanup,
  DELETING,
  DEPLOYMENT_ID,
  ID,
  NONCE,
  OTHER_ID,
  pool,
  provider,
  record,
  Snapshot,
} from "./snapshot.ts";

const MARKER = { createAttemptTime: "2026-01-01T00:00:00Z" };
const OLD_NONCE = "coder-k8s:CoderAIProvider-models";
const leftovers = (cluster) => cluster.get("CoderCleanup").status.leftovers;

describe("a live object's cleanup record", () => {
  test.each([
    ["its deployment ID", { providerID: ID }, { coderID: ID }, { providerID: ID }],
    [
      "an ID that status never got, and not the spent nonce",
      MARKER,
      { coderID: ID },
      { ...MARKER, providerID: ID },
    ],
    ["a random nonce", MARKER, {}, { ...MARKER, createNonce: NONCE }],
    ["a random nonce whose create may yet land", {}, {}, { ...MARKER, createNonce: NONCE }],
    ["no claim by the older nonce once the create is over", {}, { nonce: OLD_NONCE }, {}],
  ])("gives its status %s", async (_, status, data, expected) => {
    const cluster = new Snapshot(provider(status), record(data));
    await cluster.migrate();
    const fence = { revision: 1, digest: expect.any(String) };
    expect(cluster.get("CoderAIProvider").status).toEqual({
      ...expected,
      deploymentID: DEPLOYMENT_ID,
      fence,
    });
    expect(cluster.writes).toEqual([
      "patch-status CoderAIProvider",
      "delete ConfigMap",
      "patch CoderAIProvider",
    ]);
  });

  const entry = {
    ownerUID: "CoderAIProvider-models",
    attempt: 1,
    controlPlaneRefName: "coder",
    coderURL: "",
    name: "models",
  };
  const synced = (fields) =>
    provider({ attempts: 1, fence: { revision: 7 }, records: [{ ...entry, ...fields }] });

  test.each([
    [{}, { state: "abandoned", legacyLabel: NONCE }],
    [{ coderID: ID }, { state: "applied", id: ID }],
  ])(
    "goes into the ledger, under a higher fence, if a hook has synced first (%o)",
    async (data, expected) => {
      const cluster = new Snapshot(synced({ state: "abandoned", legacyLabel: OLD_NONCE }), record(data));
      await cluster.migrate();
      expect(cluster.get("CoderAIProvider").status).toMatchObject({
        attempts: 2,
        fence: { revision: 8 },
        records: [{ attempt: 2, ...expected }],
      });
    },
  );

  test("does not revive a nonce that the ledger has turned into an ID", async () => {
    const cluster = new Snapshot(synced({ state: "applied", id: ID }), record());
    await cluster.migrate();
    expect(cluster.writes).toEqual(["delete ConfigMap", "patch CoderAIProvider"]);
  });

  test.each([
    ["names another ID", record({ coderID: OTHER_ID }), "names something else in Coder"],
    ["has a name for its ID", record({ coderID: "models" }), "no valid coderID"],
    ["has no deployment ID", record({ coderID: ID, deploymentID: "" }), "no valid deploymentID"],
    ["has a nonce that anyone could choose", record({ nonce: "models" }), "no valid nonce"],
    ["is of another kind", record({}, "CoderTemplateTest"), "a kind that is not taken over"],
  ])("is kept and reported if it %s", async (_, configMap, why) => {
    const cluster = new Snapshot(provider({ providerID: ID }), configMap, cleanup());
    expect((await cluster.migrate()).output).toContain(why);
    expect(cluster.writes).toEqual(["patch CoderAIProvider"]);
  });
});

describe("the records of a deleted object", () => {
  test.each([
    [{ coderID: ID }, { id: ID, legacyLabel: undefined }],
    [{}, { id: undefined, legacyLabel: NONCE }],
    [{ nonce: OLD_NONCE }, { id: undefined, legacyLabel: undefined }],
  ])("go to CoderCleanup before their ConfigMap is deleted (%o)", async (data, expected) => {
    const cluster = new Snapshot(record(data), cleanup());
    await cluster.migrate();
    expect(cluster.writes).toEqual(["patch-status CoderCleanup", "delete ConfigMap"]);
    const [{ namespace, records }] = leftovers(cluster);
    const [{ id, legacyLabel, deploymentID }] = records;
    expect({ namespace, id, legacyLabel, deploymentID }).toEqual({
      ...expected,
      namespace: "team",
      deploymentID: DEPLOYMENT_ID,
    });
    expect(cluster.get("CoderCleanup").status.fence.revision).toBe(5);
  });

  test("stay, with the finalizer, until there is a CoderCleanup", async () => {
    const cluster = new Snapshot(provider({ providerID: ID }, DELETING), record({ coderID: ID }));
    expect((await cluster.migrate()).output).toContain("in another run");
    expect(cluster.writes).toEqual([]);
  });

  test.each([
    ["records", provider({ providerID: ID })],
    ["imports", provider({}, { annotations: { "coder.com/import-id": ID } })],
  ])("are not swept if a restored object %s the same thing", async (_, heir) => {
    const cluster = new Snapshot(heir, record({ uid: "earlier", coderID: ID }), cleanup());
    expect((await cluster.migrate()).output).toContain("uses the same thing in Coder");
    expect([leftovers(cluster), cluster.get("ConfigMap")]).toEqual([undefined, expect.anything()]);
  });

  test("leave out what is to be retained", async () => {
    const cluster = new Snapshot(
      pool(DELETING, { deletionPolicy: "Retain" }, { provisionerKeyID: ID }),
      cleanup(),
    );
    await cluster.migrate();
    expect(cluster.writes).toEqual(["patch CoderProvisioner"]);
  });

  test("wait in their ConfigMaps while CoderCleanup has no room", async () => {
    const many = Array.from({ length: 30 }, (_, index) =>
      record({ uid: `gone-${index}`, name: "n".repeat(10_000), coderID: ID }),
    );
    const cluster = new Snapshot(...many, cleanup());
    expect((await cluster.migrate()).output).toContain("has no room");
    expect(
      leftovers(cluster).length + cluster.objects.filter(({ kind }) => kind === "ConfigMap").length,
    ).toBe(30);
  });
});

describe("a run", () => {
  const estate = () =>
    new Snapshot(
      provider(MARKER),
      record(),
      record({ uid: "gone", coderID: OTHER_ID }),
      pool(DELETING, {}, { provisionerKeyID: ID }),
      cleanup(),
    );

  test("that is cut off at any write ends the same when it is run again", async () => {
    const whole = estate();
    await whole.migrate();
    expect(whole.writes).toHaveLength(6);
    for (let count = 0; count < whole.writes.length; count++) {
      const cluster = estate();
      cluster.failAfter(count);
      expect((await cluster.migrate()).code).toBe(1);
      cluster.failAfter(-1);
      await cluster.migrate();
      expect([cluster.objects, cluster.writes]).toEqual([whole.objects, whole.writes]);
    }
    expect((await whole.migrate()).output).toContain("Nothing to change.");
  });

  test("plans again for an object that changes under it, and shows the new steps", async () => {
    const cluster = new Snapshot(provider({ providerID: ID }), record({ coderID: ID }), cleanup());
    cluster.beforeWrite = () => {
      Object.assign(cluster.get("CoderAIProvider").metadata, DELETING, { resourceVersion: "9" });
      cluster.beforeWrite = () => {};
    };
    expect((await cluster.migrate()).output).toMatch(/has changed, which adds:\n.*TO DELETE IN CODER/);
    expect(cluster.writes).toEqual([
      "patch-status CoderCleanup",
      "patch CoderAIProvider",
      "delete ConfigMap",
    ]);
  });

  test("gives up on an object that never holds still, and keeps its record", async () => {
    const cluster = new Snapshot(provider(MARKER), record());
    cluster.beforeWrite = () => (cluster.get("CoderAIProvider").metadata.resourceVersion += "0");
    expect(await cluster.migrate()).toMatchObject({
      code: 1,
      output: expect.stringContaining("keep changing"),
    });
    expect(cluster.writes).toEqual([]);
  });

  test("keeps a nonce and terminal codes out of an error that quotes them", async () => {
    const cluster = estate();
    cluster.failAfter(0, `denied: "${NONCE}" \u001b[2J`);
    expect((await cluster.migrate()).output).toContain('into its status: denied: "[REDACTED]" ?[2J');
  });
});
