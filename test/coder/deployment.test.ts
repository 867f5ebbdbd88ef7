import { describe, expect, test } from "vitest";
import {
  addLicense,
  createFirstUser,
  createToken,
  deleteToken,
  getEntitlements,
  getOwnUser,
  getToken,
  hasFirstUser,
  listLicenses,
  listTokens,
  logIn,
  logOut,
} from "../../hooks/control-plane/api.ts";
import { listKeys } from "../../hooks/provisioner/api.ts";
import {
  createProxy,
  deleteProxy,
  getProxy,
  listProxies,
  proxyTokenWorks,
  updateProxy,
} from "../../hooks/workspace-proxy/api.ts";
import { buildInfo, getOrganization } from "../../src/coder/api.ts";
import { fakeLicense } from "../fake-coder/index.ts";
import { failure, messageOf, world } from "./world.ts";

const DAY_MS = 86_400_000;
const ADMIN = { email: "admin@coder.test", username: "admin", password: "correct horse" };

describe("a deployment", () => {
  test("tells its ID and entitlements without being sent the token", async () => {
    const { coder, fake } = world({ pathPrefix: "/coder" });
    fake.person.setFeatures({ workspace_proxy: false });
    const client = coder({ url: "https://coder.test/coder/" });
    expect((await buildInfo(client)).deployment_id).toBe(fake.deploymentID);
    expect((await getEntitlements(client)).features).toMatchObject({
      workspace_proxy: { enabled: false },
      external_provisioner_daemons: { enabled: true },
    });
    expect(fake.requests.map(({ token }) => token)).toEqual([undefined, undefined]);
    expect((await failure(buildInfo(coder()))).detail).toBe("not-coder");
  });

  test.each([true, false])(
    "has a new ID and nothing in it after a wipe (tokens kept: %s)",
    async (keepTokens) => {
      const { coder, fake } = world();
      const { deploymentID } = fake;
      fake.person.createKey("k");
      fake.wipe({ keepTokens });
      expect((await buildInfo(coder())).deployment_id).not.toBe(deploymentID);
      expect(await listKeys(coder({ token: fake.token }), "default")).toEqual([]);
      expect(await getOwnUser(coder()).catch((error) => error.status)).toEqual(
        keepTokens ? expect.any(Object) : 401,
      );
    },
  );

  test.each([true, false])(
    "gains features with a licence (empty lists are null: %s)",
    async (emptyListsAreNull) => {
      const { coder, raw } = world({ licensed: false, settings: { emptyListsAreNull } });
      expect(await listLicenses(coder())).toEqual([]);
      expect(await messageOf(addLicense(coder(), "home.made.jwt"))).toBe(
        "Coder answered 400: Invalid license",
      );
      const added = await addLicense(coder(), fakeLicense({ jti: "first" }));
      expect(await listLicenses(coder())).toEqual([{ ...added, uuid: "first" }]);
      expect(await listKeys(coder(), "default")).toEqual([]);
      expect((await failure(addLicense(coder(), fakeLicense({ jti: "first" })))).status).toBe(500);
      raw("DELETE", `/licenses/${added.id}`);
      expect((await getEntitlements(coder())).has_license).toBe(false);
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
      expect(await getOrganization(coder(), name)).toMatchObject({ id: org, is_default: true });
    }
  });

  test.each([true, false])(
    "keep their ID through a rename (two-document 404: %s)",
    async (twoDocument404) => {
      const { coder, fake, raw } = world({ settings: { twoDocument404 } });
      const { id } = fake.person.createOrganization("old");
      fake.person.renameOrganization("old", "new");
      expect((await getOrganization(coder(), "new")).id).toBe(id);
      expect((await failure(getOrganization(coder(), "old"))).kind).toBe("absent");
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
    expect(raw("GET", "/organizations").json.map((found) => found.id)).toEqual([org, successor.id]);
    expect((await getOrganization(coder(), id)).name).toBe("team");
    fake.settings.findsDeletedOrganizations = false;
    expect((await failure(getOrganization(coder(), id))).kind).toBe("absent");
  });
});

describe("users and tokens", () => {
  test("a fresh install goes from first user through login to a named token", async () => {
    const { coder } = world({ firstUser: false });
    const anonymous = () => coder({ token: undefined });
    expect(await hasFirstUser(anonymous())).toBe(false);
    const { user_id } = await createFirstUser(anonymous(), ADMIN);
    expect(await hasFirstUser(anonymous())).toBe(true);
    expect((await failure(createFirstUser(anonymous(), ADMIN))).kind).toBe("conflict");
    expect((await failure(logIn(anonymous(), { ...ADMIN, password: "wrong" }))).status).toBe(401);

    const session = coder({ token: await logIn(anonymous(), ADMIN) });
    expect(await listTokens(session)).toEqual([]);
    const token = await createToken(session, { name: "sync", lifetimeMs: DAY_MS });
    expect((await failure(createToken(session, { name: "sync", lifetimeMs: DAY_MS }))).kind).toBe("conflict");
    await logOut(session);
    expect((await failure(getOwnUser(session))).status).toBe(401);

    const [owner, id] = [coder({ token }), token.slice(0, 10)];
    expect(await getOwnUser(owner)).toMatchObject({ id: user_id, roles: [{ name: "owner" }] });
    expect(await listTokens(owner)).toMatchObject([{ id, token_name: "sync" }]);
    expect((await getToken(owner, token)).expires_at).toBe("2026-01-02T00:00:00.000Z");
    await deleteToken(owner, id);
    expect((await failure(getOwnUser(owner))).status).toBe(401);
  });

  test("only an owner's token is capped at 7 days", async () => {
    const { coder, as } = world();
    await createToken(coder(), { name: "week", lifetimeMs: 7 * DAY_MS });
    const longer = { name: "longer", lifetimeMs: 7 * DAY_MS + 1 };
    expect((await failure(createToken(coder(), longer))).detail).toBe("rejected");
    expect(await createToken(as("member"), longer)).toMatch(/^\w{10}-\w{22}$/);
  });

  test.each([
    [false, 401],
    [true, 200],
  ])("use extends a token only in older releases (%s)", async (useExtendsAPITokens, status) => {
    const { coder, fake, clock } = world({ settings: { useExtendsAPITokens } });
    const token = fake.person.issueToken({ lifetimeMs: 1000 });
    for (const ms of [999, 1]) {
      await clock.run(ms);
      await Promise.allSettled([getOwnUser(coder({ token }))]);
    }
    expect(fake.requests.map((request) => request.status)).toEqual([200, status]);
  });

  test.each(["revokeToken", "expireToken"])("%s signs a client out", async (end) => {
    const { coder, fake } = world();
    fake.person[end](fake.token);
    expect(await failure(getOwnUser(coder()))).toMatchObject({ kind: "forbidden", status: 401 });
  });
});

describe("workspace proxies", () => {
  const fields = { name: "eu", display_name: "Europe", icon: "/eu.png" };

  test("keep their token through an update, until it is regenerated", async () => {
    const { coder, fake } = world();
    const { proxy, proxy_token } = await createProxy(coder(), { name: "eu" });
    expect(proxy).toMatchObject({ healthy: false, status: { status: "unregistered" } });
    expect((await failure(createProxy(coder(), { name: "EU" }))).kind).toBe("conflict");
    expect((await failure(updateProxy(coder(), proxy.id, { ...fields, icon: "" }))).detail).toBe("rejected");
    expect(await updateProxy(coder(), proxy.id, fields)).toMatchObject({
      proxy: { icon_url: "/eu.png" },
      proxy_token: "",
    });
    expect(await proxyTokenWorks(coder(), proxy_token)).toBe(true);
    const renewed = await updateProxy(coder(), proxy.id, { ...fields, regenerate_token: true });
    expect(await proxyTokenWorks(coder(), proxy_token)).toBe(false);
    expect(fake.person.registerProxy(renewed.proxy_token)).toBe(true);
    expect(await listProxies(coder())).toMatchObject([
      { name: "primary", id: fake.deploymentID },
      { name: "eu", healthy: true },
    ]);
  });

  test("can be read by ID after their deletion, but not by name", async () => {
    const { coder, fake } = world();
    const { id, secret } = fake.person.createProxy("eu");
    await deleteProxy(coder(), id);
    await deleteProxy(coder(), id);
    expect((await getProxy(coder(), id)).deleted).toBe(true);
    expect((await failure(getProxy(coder(), "eu"))).kind).toBe("absent");
    expect(await proxyTokenWorks(coder(), secret)).toBe(false);
    expect(fake.changes.map(({ action }) => action)).toEqual(["create", "delete"]);
    fake.settings.findsDeletedProxies = false;
    expect((await failure(getProxy(coder(), id))).kind).toBe("absent");
  });

  test("need the licence before the token", async () => {
    const { coder } = world({ licensed: false });
    expect((await failure(listProxies(coder({ token: "wrong" })))).kind).toBe("unlicensed");
    expect((await failure(proxyTokenWorks(coder(), "any"))).kind).toBe("unlicensed");
  });

  test("a regenerated token that is missing from the answer counts as lost", async () => {
    const { coder, fake } = world();
    const { id } = fake.person.createProxy("eu");
    fake.inject({}, { type: "rewrite", change: (answer) => ({ ...answer, proxy_token: "" }) });
    expect(
      (await failure(updateProxy(coder(), id, { ...fields, regenerate_token: true }))).mayHaveLanded,
    ).toBe(true);
  });
});
