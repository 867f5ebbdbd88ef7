import { expect, test } from "vitest";
import { fakeLicense } from "../fake-coder/index.ts";
import { credential, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { DAY, emptyWorld, HOST, lasting, managed, PLANE, running } from "./support.ts";

const named = (coder) =>
  coder.tokens.filter(({ login_type }) => login_type === "token").map(({ secret }) => secret);
const sessions = (coder) => coder.tokens.filter(({ login_type }) => login_type === "password");
const licence = plainSecret("licence", { license: `${fakeLicense()}\n` });
const licensed = { licenseSecretRef: { name: "licence" } };

test("one apply of a control plane, a licence and a provisioner reaches Ready, and is then quiet", async () => {
  const { world, coder, state, token } = await running(licensed, licence, provisioner());
  await world.run(MINUTE);
  expect(state()).toBe("Ready: Running");
  expect(world.state("CoderProvisioner", "p")).toBe("Ready: Running");
  expect(coder.users.map(({ password }) => password)).toEqual([world.secretValue("main-owner", "password")]);
  expect(coder.tokens.map(({ secret }) => secret)).toEqual([token()]);
  expect(world.condition(PLANE, "main", "FirstUserReady").message).toContain("get secret main-owner");
  expect(await world.during(() => world.run(5 * MINUTE))).toMatchObject({ writes: [], sentWrites: [] });

  world.store.delete("CoderProvisioner", "coder", "p");
  await world.delete(PLANE, "main");
  await world.until(() => !world.get(PLANE, "main"), MINUTE);
  expect([coder.keys, coder.tokens]).toEqual([[], []]);
});

const STEPS = ["/users/first", "/users/login", "/keys/tokens", "/users/logout", "/licenses"];
test.each(STEPS.flatMap((path) => ["lose-answer", "reset", "hang"].map((type) => [type, path])))(
  "a %s at POST %s heals by itself",
  async (type, path) => {
    const { world, coder, state, token } = await emptyWorld();
    const fault = coder.inject({ method: "POST", path }, { type }, { times: 1 });
    await world.apply(licence, managed(licensed));
    await world.run(4 * MINUTE);
    expect([fault.hits, coder.users.length, coder.licenses.length]).toEqual([1, 1, 1]);
    expect(state()).toBe("Ready: Running");
    expect(named(coder)).toEqual([token()]);
    expect(sessions(coder).length).toBeLessThanOrEqual(type === "reset" ? 0 : 1);
  },
);

test.each(
  [0, 1, 2, 3].flatMap((nth) => [
    ["Secret", nth],
    [PLANE, nth + 2],
  ]),
)("a lost write of a %s (number %i) heals by itself", async (kind, nth) => {
  const { world, coder, state, token } = await emptyWorld();
  let seen = 0;
  world.store.intercept = (_verb, object) => (object.kind === kind && seen++ === nth ? "lose" : undefined);
  await world.apply(managed());
  await world.run(4 * MINUTE);
  expect(seen).toBeGreaterThan(nth);
  expect(state()).toBe("Ready: Running");
  expect(coder.users[0].password).toBe(world.secretValue("main-owner", "password"));
  expect(coder.tokens.map(({ secret }) => secret)).toEqual([token()]);
});

test("sign-ins whose answers keep getting lost slow down", async () => {
  const { world, coder } = await emptyWorld();
  coder.inject({ path: "/users/login" }, { type: "lose-answer" });
  await world.apply(managed());
  await world.run(20 * MINUTE);
  expect(sessions(coder).length).toBeGreaterThan(1);
  expect(sessions(coder).length).toBeLessThan(10);
});

test("renewal overlaps the tokens, and needs no password", async () => {
  const { world, coder, state, token, skip } = await running();
  const first = token();
  coder.users[0].password = "changed by an admin";
  await skip(3 * DAY);
  expect(named(coder)).toEqual([first, token()]);
  await world.run(2 * MINUTE);
  expect(named(coder)).toEqual([token()]);
  expect(state()).toBe("Ready: Running");
});

test("an expired token recovers by a sign-in, once the password is right", async () => {
  const { world, coder, state, token, skip } = await running();
  coder.users[0].password = "changed by an admin";
  await skip(8 * DAY);
  expect(state()).toBe("Stalled: SignInRefused");
  await world.patch("Secret", "main-owner", { stringData: { password: "changed by an admin" } });
  await world.run(2 * MINUTE);
  expect(state()).toBe("Ready: Running");
  expect(coder.tokens.map(({ secret }) => secret)).toEqual([token()]);
});

test("a deleted token Secret gets a new token, and the old one is revoked", async () => {
  const { world, coder, token } = await running();
  const first = token();
  await world.delete("Secret", "main-operator-token");
  await world.run(4 * MINUTE);
  expect(named(coder)).toEqual([token()]);
  expect(token()).not.toBe(first);
});

test("a lowered lifetime cap is met", async () => {
  const { world, coder } = await emptyWorld({ settings: { maxOwnerTokenLifetimeMs: 2 * DAY } });
  await world.apply(managed());
  expect(coder.tokens.map(({ lifetimeMs }) => lifetimeMs)).toEqual([DAY]);
});

test("disabling access in mid-renewal revokes both tokens with no password, though answers are lost", async () => {
  const { world, coder, state, skip } = await running();
  coder.users[0].password = "changed by an admin";
  await skip(3 * DAY);
  const revokes = ({ method, path }) =>
    method === "DELETE" && coder.tokens.some(({ id }) => path.endsWith(id));
  const fault = coder.inject(revokes, { type: "lose-answer" });
  await world.apply(managed({ operatorAccess: { disabled: true } }));
  await world.run(3 * MINUTE);
  expect([fault.hits, coder.tokens]).toEqual([2, []]);
  expect(world.get("Secret", "main-operator-token")).toBeUndefined();
  expect(world.get(PLANE, "main").status.records).toBeUndefined();
  expect(state()).toBe("Ready: Running");
});

test("a Coder with users asks for a token, and takes one only with consent", async () => {
  const { world, coder, state, token } = await emptyWorld({ firstUser: true });
  await world.apply(managed());
  expect(state()).toBe("Stalled: OperatorTokenNeeded");
  const spec = { operatorAccess: { tokenSecretRef: { name: "mine" } } };
  await world.apply(credential("mine", { token: coder.token }), managed(spec));
  expect(state()).toBe("Stalled: CredentialDestinationNotAllowed");
  expect(coder.requests.filter((request) => request.token)).toEqual([]);
  await world.apply(credential("mine", { token: coder.token }, `http://${HOST}`));
  expect([state(), token()]).toEqual(["Ready: Running", coder.token]);
  expect(coder.changes).toEqual([]);
});

test("a person's token takes the place of ours, which is revoked", async () => {
  const { world, coder, token } = await running();
  const mine = coder.person.issueToken({ role: "template-admin" });
  const spec = { operatorAccess: { tokenSecretRef: { name: "mine" } } };
  await world.apply(credential("mine", { token: mine }, `http://${HOST}`), managed(spec));
  expect([token(), ...named(coder)]).toEqual([mine, mine]);
});

test("the Go operator's token and status are taken over once labelled, with no rotation", async () => {
  const { world, coder, state, token, skip } = await emptyWorld({ firstUser: true });
  const theirs = coder.person.issueToken({ lifetimeMs: 30 * DAY });
  world.metacontroller.stop();
  const plane = world.store.apply(managed());
  world.store.setStatus(plane, {
    phase: "Ready",
    operatorAccessReady: true,
    licenseLastAppliedHash: "ab".repeat(32),
  });
  const secret = plainSecret("main-operator-token", { token: theirs });
  const labels = { "controller-uid": plane.metadata.uid };
  world.store.apply({ ...secret, metadata: { ...secret.metadata, labels } });
  await skip(0);
  expect([state(), token()]).toEqual(["Ready: Running", theirs]);
  expect(world.get(PLANE, "main").status.licenseLastAppliedHash).toBeUndefined();
  await skip(25 * DAY);
  expect(world.condition(PLANE, "main", "TokenExpiring").message).toContain("tokenSecretRef");
  expect(coder.requests.filter(({ method, path }) => method !== "GET" && path !== "/authcheck")).toEqual([]);
});

test("becoming external revokes the token, removes the pods and keeps the password", async () => {
  const { world, coder, state } = await running();
  await world.apply(...externalPlane({ token: world.coder.token }));
  expect([state(), coder.tokens, world.get("Deployment", "main")]).toEqual([
    "Ready: Connected",
    [],
    undefined,
  ]);
  expect(world.secretValue("main-owner", "password")).toBe(coder.users[0].password);
});

test("a renamed token Secret leaves one Secret and one token", async () => {
  const { world, coder, state, token } = await running();
  await world.apply(managed({ operatorAccess: { generatedTokenSecretName: "renamed" } }));
  await world.run(4 * MINUTE);
  expect([state(), token(), named(coder)]).toEqual([
    "Ready: Running",
    undefined,
    [world.secretValue("renamed", "token")],
  ]);
});

async function inheritedOnEmptyDatabase() {
  const scene = await emptyWorld({ firstUser: true });
  const { world, coder, skip } = scene;
  world.metacontroller.stop();
  const labels = { "controller-uid": world.store.apply(managed()).metadata.uid };
  const secret = plainSecret("main-operator-token", { token: coder.token });
  world.store.apply({ ...secret, metadata: { ...secret.metadata, labels } });
  await skip(0);
  const empty = world.addCoder(`http://${HOST}`, { firstUser: false });
  await world.run(MINUTE);
  return { ...scene, empty };
}

test("the Go operator's token outlasts a visit to an empty database", async () => {
  const { world, coder, state, token } = await inheritedOnEmptyDatabase();
  expect([state(), token()]).toEqual(["Stalled: TokenForOtherDatabase", coder.token]);
  world.coders.set(`http://${HOST}`, coder);
  await world.run(MINUTE);
  expect([state(), token()]).toEqual(["Ready: Running", coder.token]);
  expect(world.condition(PLANE, "main", "FirstUserReady").reason).toBe("UsersExist");
});

test("deleting the Go operator's token, as the message says, settles on the new database", async () => {
  const { world, empty, state, token } = await inheritedOnEmptyDatabase();
  expect(world.condition(PLANE, "main").message).toContain("delete secret main-operator-token");
  await world.delete("Secret", "main-operator-token");
  await world.run(2 * MINUTE);
  expect([state(), named(empty)]).toEqual(["Ready: Running", [token()]]);
  expect(world.condition(PLANE, "main", "FirstUserReady").reason).toBe("OwnerCreated");
});

test("a restore of the owner's Secret alone says how to adopt it", async () => {
  const original = await running(lasting);
  const { metadata, ...secret } = original.world.get("Secret", "main-owner");
  const { world, state } = await emptyWorld();
  world.coders.set(`http://${HOST}`, original.coder);
  const labels = { ...metadata.labels, "controller-uid": "earlier" };
  await world.apply(
    { ...secret, metadata: { name: metadata.name, namespace: metadata.namespace, labels } },
    managed(lasting),
  );
  expect(state()).toBe("Stalled: OwnerSecretNotOwned");
  const { uid } = world.get(PLANE, "main").metadata;
  expect(world.condition(PLANE, "main").message).toContain(`controller-uid=${uid}`);
  await world.patch("Secret", "main-owner", { metadata: { labels: { "controller-uid": uid } } });
  await world.run(MINUTE);
  expect(state()).toBe("Ready: Running");
});

test("access that is disabled with no pod running is not Ready until the token is revoked", async () => {
  const { world, coder, state } = await running();
  const scale = async (replicas) => {
    await world.apply(managed({ replicas, operatorAccess: { disabled: true } }));
    await world.run(MINUTE);
    return [state(), coder.tokens.length];
  };
  await world.apply(managed({ replicas: 0 }));
  expect(await scale(0)).toEqual(["Reconciling: RevokingToken", 1]);
  await scale(1);
  expect(await scale(0)).toEqual(["Ready: ScaledToZero", 0]);
});
