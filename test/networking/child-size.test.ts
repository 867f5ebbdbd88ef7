import { expect, test } from "vitest";
import { checkChildSizes, withinSizeLimit } from "../../src/controller/child-size.ts";
import { coderObject, credential, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const POOL = "CoderProvisioner";
const extraEnv = Array.from({ length: 4000 }, (_, index) => ({
  name: `VAR_${index}`,
  value: "v".repeat(40),
}));

test("a new pool with 4,000 variables names the limit, keeps its key, and runs once it is shorter", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", { extraEnv }));
  expect(world.state(POOL, "p")).toBe("Stalled: ChildTooLarge");
  expect(world.condition(POOL, "p").message).toMatch(
    /^Deployment provisioner-p would take \d+ bytes.*255 KiB/,
  );
  expect(world.get("Deployment", "provisioner-p")).toBeUndefined();
  const [key] = world.coder.keys;
  const { secretRef } = world.get(POOL, "p").status;
  expect(world.secretValue(secretRef.name, secretRef.key)).toBe(key.secret);

  await world.patch(POOL, "p", { spec: { extraEnv: null } });
  expect([world.condition(POOL, "p").status, world.coder.keys]).toEqual(["True", [key]]);
}, 30_000);

test("a pool that outgrows the limit while its key is replaced keeps its pods and both keys", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p"));
  const { spec } = world.get("Deployment", "provisioner-p");
  const large = [{ name: "LARGE", value: "v".repeat(270_000) }];
  await world.patch(POOL, "p", { spec: { extraEnv: large, tags: { team: "new" } } });
  await world.run(2 * MINUTE);
  expect(world.state(POOL, "p")).toBe("Stalled: ChildTooLarge");
  expect(world.get("Deployment", "provisioner-p").spec).toEqual(spec);
  const [, newer] = world.coder.keys;

  await world.patch(POOL, "p", { spec: { extraEnv: null } });
  await world.until(() => world.coder.keys.length === 1, 10 * MINUTE);
  expect([world.condition(POOL, "p").status, world.coder.keys]).toEqual(["True", [newer]]);
}, 30_000);

test("a managed control plane is held to the same limit", async () => {
  const world = await World.start();
  const large = [{ name: "LARGE", value: "v".repeat(270_000) }];
  await world.apply(coderObject("CoderControlPlane", "main", { extraEnv: large }));
  expect(world.state("CoderControlPlane", "main")).toBe("Stalled: ChildTooLarge");
});

test("a child is measured as Go writes it, and with its own annotations", () => {
  const reasonFor = (child) => checkChildSizes([child])?.reason;
  const annotated = { kind: "Service", metadata: { name: "s", annotations: { a: "x".repeat(140_000) } } };
  expect(reasonFor(plainSecret("s", { a: "x".repeat(260_000) }))).toBeUndefined();
  expect(reasonFor(plainSecret("s", { a: "&".repeat(50_000) }))).toBe("ChildTooLarge");
  expect(reasonFor(plainSecret("s", { a: "é".repeat(140_000) }))).toBe("ChildTooLarge");
  expect(reasonFor(annotated)).toBe("ChildTooLarge");
});

test("a Secret that is too large still gets its new token", () => {
  const { children, fault } = withinSizeLimit([plainSecret("s", { token: "new", ca: "x".repeat(3e5) })], {});
  expect([children, fault.reason]).toEqual([[plainSecret("s", { token: "new" })], "ChildTooLarge"]);
});

test("a change at the end of a long mounted value restarts the pods", async () => {
  const world = await World.withControlPlane();
  const long = (end) => credential("long", { value: "x".repeat(100_000) + end });
  const checksum = () =>
    world.get("Deployment", "provisioner-p").spec.template.metadata.annotations["checksum/secrets"];
  await world.apply(
    long("a"),
    provisioner("p", { volumes: [{ name: "v", secret: { secretName: "long" } }] }),
  );
  const before = checksum();
  await world.patch("Secret", "long", { metadata: { labels: { edited: "yes" } } });
  expect(checksum()).toBe(before);
  await world.apply(long("b"));
  expect(checksum()).not.toBe(before);
});
