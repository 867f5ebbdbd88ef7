// Faults that the simulator found, each told as a short story.
import { expect, test } from "vitest";
import { CODER_URL, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const KIND = "CoderProvisioner";
const AUTHCHECK = ({ path, body }) => path === "/authcheck" && body.includes('"read"');

test("creates nothing in another database that the URL leads to before its control plane has noticed", async () => {
  const world = await World.withControlPlane();
  const other = world.addCoder(CODER_URL);
  const { id, secret } = world.coder.person.token(world.coder.token);
  Object.assign(other.person.token(other.token), { id, secret });

  await world.apply(provisioner("p"));
  expect(other.keys).toEqual([]);

  world.coders.set(CODER_URL, world.coder);
  await world.run(3 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(other.keys).toEqual([]);
});

test("does not count a key as gone when the right to see it comes back just after the list", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", { replicas: 0, terminationGracePeriodSeconds: 0 }));
  const { coder } = world;
  const { user } = coder.person.token(coder.token);
  Object.assign(user, { siteRoles: [], memberships: {} });
  const race = coder.inject(AUTHCHECK, { type: "before", run: () => (user.siteRoles = ["owner"]) });

  await world.delete(KIND, "p");
  await world.run(MINUTE);
  expect(race.hits).toBeGreaterThan(0);
  expect(world.get(KIND, "p")).toBeUndefined();
  expect(coder.keys).toEqual([]);
});

test("keeps a key's record while a repeat of its create may still land", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  const create = { method: "POST", path: "/provisionerkeys" };
  coder.inject(create, { type: "slow", ms: 1 }, { times: 1 });
  coder.inject(create, { type: "commit-late", ms: 25_000, reset: true }, { times: 1 });
  let lost = false;
  world.metacontroller.options.faults = { loseResponse: () => !lost && (lost = coder.keys.length > 0) };

  await world.apply(
    provisioner("p", { key: { naming: "Unique" }, replicas: 0, terminationGracePeriodSeconds: 0 }),
  );
  await world.delete(KIND, "p");
  await world.run(2 * MINUTE);
  expect(coder.requests.filter(({ fault }) => fault === "commit-late")).toHaveLength(1);
  expect(world.get(KIND, "p")).toBeUndefined();
  expect(coder.keys).toEqual([]);
});

test("returns to a key's old name although the rollout to its successor can never end", async () => {
  const world = await World.withControlPlane();
  const elsewhere = world.addCoder("https://elsewhere.test");
  await world.apply(
    ...externalPlane({ name: "other", url: "https://elsewhere.test", token: elsewhere.token }),
  );
  await world.apply(provisioner("p"));
  world.pods.stall(true);
  await world.patch(KIND, "p", { spec: { controlPlaneRef: { name: "other" } } });
  elsewhere.person.deleteKey(elsewhere.keys[0]);
  world.pods.stall(false);

  await world.patch(KIND, "p", { spec: { controlPlaneRef: { name: "main" } } });
  await world.run(2 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(world.coder.keys.map(({ secret }) => secret)).toEqual([
    world.secretValue("p-provisioner-key", "key"),
  ]);
});
