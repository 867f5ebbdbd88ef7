import { describe, expect, test } from "vitest";
import { fakeLicense } from "../fake-coder/index.ts";
import { failure, messageOf, world } from "./world.ts";

const DAY_MS = 86_400_000;
const ADMIN = { email: "admin@coder.test", username: "admin", password: "correct horse" };

describe("a deployment", () => {
  test("tells its ID and entitlements without being sent the token", async () => {
    const { coder, fake } = world({ pathPrefix: "/coder" });
    fake.person.setFeatures({ workspace_proxy: false });
    const client = coder({ url: "https://coder.test/coder/" });
    expect((await client.buildInfo()).deployment_id).toBe(fake.deploymentID);
    expect((await client.entitlements()).features).toMatchObject({
      workspace_proxy: { enabled: false },
      external_provisioner_daemons: { enabled: true },
    });
    expect(fake.requests.map(({ token }) => token)).toEqual([undefined, undefined]);
    expect((await failure(coder().buildInfo())).detail).toBe("not-coder");
  });

  test.each([true, false])(
    "has a new ID and nothing in it after a wipe (tokens kept: %s)",
    async (keepTokens) => {
      const { coder, fake } = world();
      const { deploymentID } = fake;
      fake.person.createKey("k");
      fake.wipe({ keepTokens });
      expect((await coder().buildInfo()).deployment_id).not.toBe(deploymentID);
      expect(await coder({ token: fake.token }).listKeys("default")).toEqual([]);
      expect(
        await coder()
          .me()
          .catch((error) => error.status),
      ).toEqual(keepTokens ? expect.any(Object) : 401);
    },
  );

  test.each([true, false])(
    "gains features with a licence (empty lists are null: %s)",
    async (emptyListsAreNull) => {
      const { coder, raw } = world({ licensed: false, settings: { emptyListsAreNull } });
      expect(await coder().listLicenses()).toEqual([]);
      expect(await messageOf(coder().addLicense("home.made.jwt"))).toBe(
        "Coder answered 400: Invalid license",
      );
      const added = await coder().addLicense(fakeLicense({ jti: "first" }));
      expect(await coder().listLicenses()).toEqual([{ ...added, uuid: "first" }]);
      expect(await coder().listKeys("default")).toEqual([]);
      expect((await failure(coder().addLicense(fakeLicense({ jti: "first" })))).status).toBe(500);
      raw("DELETE", `/licenses/${added.id}`);
      expect((await coder().entitlements()).has_license).toBe(false);
    },
  );

  test("limits each caller on each path, a minute at a time", async () => {
    const { raw, fake, clock } = world({ settings: { rateLimit: 2, sendsRetryAfter: true } });
    expect([1, 2, 3].map(() => raw("GET", "/licenses").status)).toEqual([200, 200, 429]);
    expect(raw("POST", "/licenses", {}).retryAfter).toBe("60");
    expect(raw("GET", "/organizations").status).toBe(200);
    expect(
      raw("GET", "/licenses", undefined, { "Coder-Session-Token": fake.person.issueToken() }).status,
    ).toBe(200);
    await clock.run(60_000);
    expect(raw("GET", "/licenses").status).toBe(200);
  });
});

describe("organizations", () => {
  test("are found by default, by ID and by name in any case", async () => {
    const { coder, org } = world({ settings: { newerFields: true } });
    for (const name of ["default", org, "CODER", "00000000-0000-0000-0000-000000000000"]) {
      expect(await coder().organization(name)).toMatchObject({ id: org, is_default: true });
    }
  });

  test.each([true, false])(
    "keep their ID through a rename (two-document 404: %s)",
    async (twoDocument404) => {
      const { coder, fake, raw } = world({ settings: { twoDocument404 } });
      const { id } = fake.person.createOrganization("old");
      fake.person.renameOrganization("old", "new");
      expect((await coder().organization("new")).id).toBe(id);
      expect((await failure(coder().organization("old"))).kind).toBe("absent");
      expect(raw("GET", "/organizations/old").text.trim().split("\n")).toHaveLength(twoDocument404 ? 2 : 1);
    },
  );

  test("free their name when deleted, yet can still answer by ID", async () => {
    const { coder, fake, raw, org } = world();
    const { id } = fake.person.createOrganization("team");
    fake.person.createKey("k", { organization: id });
    expect(raw("DELETE", "/organizations/team").status).toBe(500);
    fake.person.deleteOrganization("team");
    const successor = fake.person.createOrganization("team");
    expect((await coder().organizations()).map((found) => found.id)).toEqual([org, successor.id]);
    expect((await coder().organization(id)).name).toBe("team");
    fake.settings.findsDeletedOrganizations = false;
    expect((await failure(coder().organization(id))).kind).toBe("absent");
  });
});

describe("users and tokens", () => {
  test("a fresh install goes from first user through login to a named token", async () => {
    const { coder } = world({ firstUser: false });
    const anonymous = () => coder({ token: undefined });
    expect(await anonymous().hasFirstUser()).toBe(false);
    const { user_id } = await anonymous().createFirstUser(ADMIN);
    expect(await anonymous().hasFirstUser()).toBe(true);
    expect((await failure(anonymous().createFirstUser(ADMIN))).kind).toBe("conflict");
    expect((await failure(anonymous().login({ ...ADMIN, password: "wrong" }))).status).toBe(401);

    const session = coder({ token: await anonymous().login(ADMIN) });
    expect(await session.listTokens()).toEqual([]);
    const token = await session.createToken({ name: "sync", lifetimeMs: DAY_MS });
    expect((await failure(session.createToken({ name: "sync", lifetimeMs: DAY_MS }))).kind).toBe("conflict");
    await session.logout();
    expect((await failure(session.me())).status).toBe(401);

    const [owner, id] = [coder({ token }), token.slice(0, 10)];
    expect(await owner.me()).toMatchObject({ id: user_id, roles: [{ name: "owner" }] });
    expect(await owner.listTokens()).toMatchObject([{ id, token_name: "sync" }]);
    expect((await owner.getToken(id)).expires_at).toBe("2026-01-02T00:00:00.000Z");
    await owner.deleteToken(id);
    expect((await failure(owner.me())).status).toBe(401);
  });

  test("only an owner's token is capped at 7 days", async () => {
    const { coder, as } = world();
    await coder().createToken({ name: "week", lifetimeMs: 7 * DAY_MS });
    const longer = { name: "longer", lifetimeMs: 7 * DAY_MS + 1 };
    expect((await failure(coder().createToken(longer))).detail).toBe("rejected");
    expect(await as("member").createToken(longer)).toMatch(/^\w{10}-\w{22}$/);
  });

  test.each([
    [false, 401],
    [true, 200],
  ])("use extends a token only in older releases (%s)", async (useExtendsAPITokens, status) => {
    const { coder, fake, clock } = world({ settings: { useExtendsAPITokens } });
    const token = fake.person.issueToken({ lifetimeMs: 1000 });
    for (const ms of [999, 1]) {
      await clock.run(ms);
      await Promise.allSettled([coder({ token }).me()]);
    }
    expect(fake.requests.map((request) => request.status)).toEqual([200, status]);
  });

  test.each(["revokeToken", "expireToken"])("%s signs a client out", async (end) => {
    const { coder, fake } = world();
    fake.person[end](fake.token);
    expect(await failure(coder().me())).toMatchObject({ kind: "forbidden", status: 401 });
  });
});

describe("workspace proxies", () => {
  const fields = { name: "eu", display_name: "Europe", icon: "/eu.png" };

  test("keep their token through an update, until it is regenerated", async () => {
    const { coder, fake } = world();
    const { proxy, proxy_token } = await coder().createProxy({ name: "eu" });
    expect(proxy).toMatchObject({ healthy: false, status: { status: "unregistered" } });
    expect((await failure(coder().createProxy({ name: "EU" }))).kind).toBe("conflict");
    expect((await failure(coder().updateProxy(proxy.id, { ...fields, icon: "" }))).detail).toBe("rejected");
    expect(await coder().updateProxy(proxy.id, fields)).toMatchObject({
      proxy: { icon_url: "/eu.png" },
      proxy_token: "",
    });
    expect(await coder().proxyTokenWorks(proxy_token)).toBe(true);
    const renewed = await coder().updateProxy(proxy.id, { ...fields, regenerate_token: true });
    expect(await coder().proxyTokenWorks(proxy_token)).toBe(false);
    expect(fake.person.registerProxy(renewed.proxy_token)).toBe(true);
    expect(await coder().listProxies()).toMatchObject([
      { name: "primary", id: fake.deploymentID },
      { name: "eu", healthy: true },
    ]);
  });

  test("can be read by ID after their deletion, but not by name", async () => {
    const { coder, fake } = world();
    const { id, secret } = fake.person.createProxy("eu");
    await coder().deleteProxy(id);
    await coder().deleteProxy(id);
    expect((await coder().getProxy(id)).deleted).toBe(true);
    expect((await failure(coder().getProxy("eu"))).kind).toBe("absent");
    expect(await coder().proxyTokenWorks(secret)).toBe(false);
    expect(fake.changes.map(({ action }) => action)).toEqual(["create", "delete"]);
    fake.settings.findsDeletedProxies = false;
    expect((await failure(coder().getProxy(id))).kind).toBe("absent");
  });

  test("need the licence before the token", async () => {
    const { coder } = world({ licensed: false });
    expect((await failure(coder({ token: "wrong" }).listProxies())).kind).toBe("unlicensed");
    expect((await failure(coder().proxyTokenWorks("any"))).kind).toBe("unlicensed");
  });

  test("a regenerated token that is missing from the answer counts as lost", async () => {
    const { coder, fake } = world();
    const { id } = fake.person.createProxy("eu");
    fake.inject({}, { type: "rewrite", change: (answer) => ({ ...answer, proxy_token: "" }) });
    expect(
      (await failure(coder().updateProxy(id, { ...fields, regenerate_token: true }))).mayHaveLanded,
    ).toBe(true);
  });
});
