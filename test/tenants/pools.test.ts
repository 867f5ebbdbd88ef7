import { describe, expect, test } from "vitest";
import { testCertificate } from "../fake-coder/certificate.ts";
import { secretValue } from "../stand-in/index.ts";
import { CODER_URL, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  aboutResources,
  ENTRY,
  messageOf,
  podsOf,
  POOL,
  setTenants,
  SHARED,
  sharedWorld,
  stateOf,
  TAGS,
  TEAM,
  teamPool,
  teamRunning,
} from "./support.ts";

const base64 = (text) => Buffer.from(text).toString("base64");
const edit = (world, spec) => world.patch(POOL, "p", { spec }, TEAM);

describe("An admitted pool", () => {
  test("runs on a key that names its namespace, and its namespace never holds the token", async () => {
    const { world, coder, first } = await teamRunning();
    expect(stateOf(world)).toBe("Ready: Running");
    expect(first).toMatchObject({ name: expect.stringMatching(/^payments\.p-[a-z2-7]{20}$/), tags: TAGS });
    expect(podsOf(world).map(({ env }) => env.CODER_PROVISIONER_DAEMON_KEY)).toEqual([first.secret]);
    const written = JSON.stringify(
      world.store.writes.filter(({ object }) => object.metadata.namespace === TEAM),
    );
    expect(written).toContain(base64(first.secret));
    for (const form of [coder.token, base64(coder.token)]) expect(written).not.toContain(form);
  });

  test("is not told of another team's keys of the same name", async () => {
    const world = await sharedWorld([{ ...ENTRY, namespaces: [TEAM, "search"] }]);
    await world.apply(teamPool({}, "p", "search"), provisioner("p"));
    await world.apply(teamPool());
    expect(world.coder.keys).toHaveLength(3);
    expect(world.condition(POOL, "p", "EarlierKeysFound", TEAM)).toBeUndefined();
  });

  test("takes its key with it when it is deleted", async () => {
    const { world, coder } = await teamRunning();
    await world.delete(POOL, "p", { namespace: TEAM });
    await world.until(() => !world.get(POOL, "p", TEAM), 5 * MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("gets a copy of the CA, which follows the original, and inherits no pull Secret", async () => {
    const [{ ca }, { ca: next }] = await Promise.all([testCertificate(), testCertificate()]);
    const bundle = (pem) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "ca", namespace: "coder" },
      data: { "ca.crt": pem },
    });
    const world = await sharedWorld([ENTRY], { imagePullSecrets: [{ name: "registry" }] });
    await world.apply(bundle(ca));
    await world.patch("CoderControlPlane", "main", { spec: { external: { caBundleRef: { name: "ca" } } } });
    await world.apply(teamPool());
    const template = () => world.get("Deployment", "provisioner-p", TEAM).spec.template;
    const mounted = () => {
      const { secretName } = template().spec.volumes.find(({ secret }) => secret).secret;
      return secretValue(world.get("Secret", secretName, TEAM), "ca.crt").replaceAll(/\s/g, "");
    };
    expect(stateOf(world)).toBe("Ready: Running");
    expect(mounted()).toBe(ca.replaceAll(/\s/g, ""));
    expect(template().spec.imagePullSecrets).toBeUndefined();

    const before = template().metadata.annotations;
    await world.apply(bundle(next));
    expect(mounted()).toBe(next.replaceAll(/\s/g, ""));
    expect(template().metadata.annotations).not.toEqual(before);
    await world.run(5 * MINUTE);
    expect((await world.during(() => world.run(MINUTE))).writes).toEqual([]);
  });

  test("is an ordinary pool if it names its own namespace", async () => {
    const world = await sharedWorld([]);
    await world.apply(provisioner("p", { controlPlaneRef: SHARED }));
    expect(world.state(POOL, "p")).toBe("Ready: Running");
    expect(world.coder.keys[0].name).toMatch(/^p-/);
  });
});

describe("A pool that no entry admits", () => {
  test.for([
    ["another tag", { tags: { team: "search" } }, 'the tag "team=search"'],
    ["no tags", { tags: {} }, "anyTags"],
    ["another organization", { organizationName: "red" }, 'organization "red"'],
    ["an exact key name", { key: { naming: "Exact" } }, "spec.key.naming: Exact"],
  ])("is stalled for %s, and nothing is sent", async ([, spec, cause]) => {
    const world = await sharedWorld();
    const { sent } = await world.during(() => world.apply(teamPool(spec)));
    expect(stateOf(world)).toBe("Stalled: NotAdmitted");
    expect(messageOf(world)).toContain(cause);
    expect(aboutResources(sent)).toEqual([]);
    expect(world.store.list("Deployment", TEAM)).toEqual([]);
  });

  test("cannot tell whether the control plane exists, and starts once it is admitted", async () => {
    const world = await sharedWorld([{ ...ENTRY, namespaces: ["search"] }]);
    await world.apply(teamPool(), teamPool({ controlPlaneRef: { ...SHARED, name: "none" } }, "q"));
    const shown = (name) => JSON.stringify(world.get(POOL, name, TEAM).status.conditions);
    expect(shown("p")).toBe(shown("q").replaceAll("coder/none", "coder/main"));
    expect(JSON.stringify(world.get(POOL, "p", TEAM).status)).not.toContain(CODER_URL);
    await setTenants(world, [ENTRY]);
    expect(stateOf(world)).toBe("Ready: Running");
  });

  test("goes at once when it is deleted", async () => {
    const { world } = await teamRunning({}, []);
    await world.delete(POOL, "p", { namespace: TEAM });
    expect(world.get(POOL, "p", TEAM)).toBeUndefined();
  });

  test("keeps running on its admitted key after an edit that asks for more", async () => {
    const { world, coder, first } = await teamRunning();
    await edit(world, { tags: { env: "prod" } });
    await world.run(120 * MINUTE);
    expect(stateOf(world)).toBe("Stalled: NotAdmitted");
    expect(coder.keys).toEqual([first]);
    expect(podsOf(world).map(({ phase }) => phase)).toEqual(["running"]);
  });

  test("gains nothing from a control plane of its own under the same name", async () => {
    const world = await sharedWorld([]);
    const own = world.addCoder("https://own.test");
    await world.apply(
      ...externalPlane({
        url: "https://own.test",
        token: own.token,
        namespace: TEAM,
        spec: { tenants: [ENTRY] },
      }),
    );
    await world.apply(teamPool());
    expect(stateOf(world)).toBe("Stalled: NotAdmitted");
    expect([...own.keys, ...world.coder.keys]).toEqual([]);
  });
});

describe("Withdrawing an admission", () => {
  test.for([
    ["the namespace", []],
    ["the tag", [{ ...ENTRY, tags: { team: ["other"] } }]],
    ["the organization", [{ ...ENTRY, organizations: ["red"] }]],
    ["the kind", [{ ...ENTRY, kinds: ["CoderMCPServer"] }]],
  ])("of %s lets the build finish, and then revokes the key even under Retain", async ([, tenants]) => {
    const { world, coder, first } = await teamRunning({ deletionPolicy: "Retain" });
    world.busyMs = 4 * MINUTE;
    await setTenants(world, tenants);
    expect(stateOf(world)).toBe("Stalled: NotAdmitted");
    await world.run(3 * MINUTE);
    expect(podsOf(world).map(({ phase }) => phase)).toEqual(["terminating"]);
    expect(coder.keys).toEqual([first]);
    await world.until(() => coder.keys.length === 0, 6 * MINUTE);
    expect(podsOf(world)).toEqual([]);
  });

  test.for([0, 10 * MINUTE])("and giving it back after %i ms ends with one working key", async (afterMs) => {
    const { world, coder } = await teamRunning();
    world.busyMs = MINUTE;
    await setTenants(world, []);
    await world.run(afterMs);
    await setTenants(world, [ENTRY]);
    await world.run(15 * MINUTE);
    expect(stateOf(world)).toBe("Ready: Running");
    expect(podsOf(world).map(({ env }) => env.CODER_PROVISIONER_DAEMON_KEY)).toEqual(
      coder.keys.map(({ secret }) => secret),
    );
  });

  test("leaves other tenants and the control plane's own namespace alone", async () => {
    const other = { ...ENTRY, namespaces: ["search"] };
    const { world, coder, first } = await teamRunning({}, [ENTRY, other]);
    await world.apply(teamPool({}, "p", "search"), provisioner("p"));
    const others = coder.keys.filter((key) => key !== first);
    await setTenants(world, [other]);
    await world.run(120 * MINUTE);
    expect(others).toHaveLength(2);
    expect(coder.keys).toEqual(others);
  });
});

test("A tenant cannot make another's key its own by putting the value into its Secret", async () => {
  const { world, coder } = await teamRunning();
  const theirs = coder.person.createKey("theirs", { tags: TAGS });
  const earlier = "11111111-1111-1111-1111-111111111111";
  world.store.patch(POOL, TEAM, "p", { metadata: { annotations: { "coder.com/adopt-records": earlier } } });
  const forged = {
    metadata: { annotations: { "coder.com/owner-uid": earlier } },
    data: { key: base64(theirs.secret) },
  };
  await world.patch("Secret", "p-provisioner-key", forged, TEAM);
  await world.run(15 * MINUTE);
  expect(stateOf(world)).toBe("Ready: Running");
  await world.delete(POOL, "p", { namespace: TEAM });
  await world.run(15 * MINUTE);
  expect(coder.keys).toEqual([theirs]);
});
