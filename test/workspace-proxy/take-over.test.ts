import { describe, expect, test } from "vitest";
import { CODER_URL, credential, externalPlane, plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  BY_BOOTSTRAP,
  BY_PLANE,
  expectRunningOnOnlyProxy,
  KIND,
  OTHER_URL,
  podsOf,
  podTokens,
  proxy,
} from "./support.ts";
import { REGISTERING, running, SECRET, stateOf, statusOf, worldFor } from "./support.ts";

const LABELS = {
  "app.kubernetes.io/name": "coder-workspace-proxy",
  "app.kubernetes.io/instance": "eu",
  "app.kubernetes.io/managed-by": "coder-k8s",
};
const CHILDREN = [
  ["Secret", SECRET],
  ["Service", "wsproxy-eu"],
  ["Deployment", "wsproxy-eu"],
];

/** What the label command in the condition does. */
async function labelChildren(world, namespace = "coder") {
  const labels = { "controller-uid": world.get(KIND, "eu", namespace).metadata.uid };
  for (const [kind, name] of CHILDREN)
    if (world.get(kind, name, namespace)) world.store.patch(kind, namespace, name, { metadata: { labels } });
  await world.run();
}

/** As a backup holds it: no UID, status, owner or finalizer. */
function backedUp(object, namespace = "coder") {
  const { name, labels, annotations } = object.metadata;
  return { ...object, status: undefined, metadata: { name, namespace, labels, annotations } };
}

describe("a proxy that the Go operator registered", () => {
  async function leftByGo(spec = BY_BOOTSTRAP) {
    const world = await worldFor(spec);
    world.metacontroller.stop();
    const made = world.coder.person.createProxy("eu");
    const secretKeyRef = { name: SECRET, key: "token" };
    const parent = world.store.apply(proxy(spec));
    world.store.setStatus(parent, {
      observedGeneration: 1,
      registered: true,
      proxyTokenSecretRef: secretKeyRef,
    });
    const { apiVersion, kind, metadata } = parent;
    const ownerReferences = [{ apiVersion, kind, name: "eu", uid: metadata.uid, controller: true }];
    const child = (name) => ({ name, namespace: "coder", labels: LABELS, ownerReferences });
    const env = [
      { name: "CODER_PRIMARY_ACCESS_URL", value: CODER_URL },
      { name: "CODER_PROXY_SESSION_TOKEN", valueFrom: { secretKeyRef } },
    ];
    const template = {
      metadata: { labels: LABELS },
      spec: { containers: [{ name: "workspace-proxy", image: "coder", env }] },
    };
    await world.apply(
      { ...plainSecret(SECRET, { token: made.secret }), metadata: child(SECRET) },
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: child("wsproxy-eu"),
        spec: { replicas: 1, selector: { matchLabels: LABELS }, template },
      },
    );
    await world.metacontroller.start();
    await world.run();
    return { world, made };
  }

  test("is taken over with no write to Coder once its children are labelled, and deregistered in the end", async () => {
    const { world, made } = await leftByGo();
    expect(stateOf(world)).toBe("Stalled: TokenSecretNotOwned");
    expect(podTokens(world)).toEqual([made.secret]);

    await labelChildren(world);
    expectRunningOnOnlyProxy(world);
    expect(podsOf(world)[0].template.spec.containers[0].command).toEqual(["/opt/coder"]);
    expect(world.coder.changes.filter(({ by }) => by === "client")).toEqual([]);
    expect((await world.during(() => world.run(5 * MINUTE))).sentWrites).toEqual([]);

    await world.delete(KIND, "eu");
    expect(world.coder.proxies).toEqual([]);
  });

  test("does not have its token shown to, or replaced by, a Coder that the spec has moved to", async () => {
    const { world, made } = await leftByGo();
    const other = world.addCoder(OTHER_URL);
    await world.apply(credential("admin-b", { token: other.token }, OTHER_URL));
    const bootstrap = { coderURL: OTHER_URL, credentialsSecretRef: { name: "admin-b" } };
    await world.patch(KIND, "eu", { spec: { bootstrap } });
    await labelChildren(world);
    expect([stateOf(world), other.proxies]).toEqual(["Reconciling: WaitingForRollout", []]);

    await world.delete("Deployment", "wsproxy-eu");
    await world.run(MINUTE);
    expectRunningOnOnlyProxy(world, other);
    expect(JSON.stringify(other.requests)).not.toContain(made.secret);
  });

  test("is still taken over after an outage", async () => {
    const { world } = await leftByGo();
    world.coder.inject({ path: "/workspaceproxies" }, { type: "fail" });
    await labelChildren(world);
    world.coder.heal();
    await world.run(MINUTE);
    expectRunningOnOnlyProxy(world);
  });

  test("is not replaced for a change of name that the Go operator ignored", async () => {
    const { world, made } = await leftByGo({ bootstrap: { ...BY_BOOTSTRAP.bootstrap, proxyName: "edited" } });
    await labelChildren(world);
    expectRunningOnOnlyProxy(world);
    expect(statusOf(world).proxyID).toBe(made.id);
  });

  test("is not ours if someone else has regenerated its token since", async () => {
    const { world, made } = await leftByGo();
    world.coder.person.editProxy(made, { regenerate_token: true });
    await labelChildren(world);
    expect(stateOf(world)).toBe("Stalled: NameConflict");
    await world.delete(KIND, "eu");
    expect(world.coder.changes.filter(({ by }) => by === "client")).toEqual([]);
  });
});

describe.for(REGISTERING)("a restored proxy registered with %s", ([, spec]) => {
  test("keeps running on its token, and owns its proxy only once a person says so", async () => {
    const world = await running(spec);
    const { secret } = world.coder.proxies[0];
    const { uid } = world.get(KIND, "eu").metadata;
    const backup = [...CHILDREN, [KIND, "eu"]].map(([kind, name]) => backedUp(world.get(kind, name)));
    await world.patch(KIND, "eu", { spec: { deletionPolicy: "Retain" } });
    await world.delete(KIND, "eu");

    await world.apply(...backup);
    expect(world.condition(KIND, "eu").message).toContain(`coder.com/adopt-records=${uid}`);
    expect(podTokens(world)).toEqual([secret]);
    await labelChildren(world);
    expect(stateOf(world)).toBe("Stalled: RecordsNotAdopted");

    await world.patch(KIND, "eu", { metadata: { annotations: { "coder.com/adopt-records": uid } } });
    expectRunningOnOnlyProxy(world);
    expect(podTokens(world)).toEqual([secret]);
    await world.delete(KIND, "eu");
    expect(world.coder.proxies).toEqual([]);
  });

  test("that is a copy in another namespace never touches the original's proxy", async () => {
    const world = await running(spec);
    const { token } = world.coder;
    const copies = [world.get("Secret", SECRET), world.get(KIND, "eu")].map((object) =>
      backedUp(object, "copy"),
    );
    const { sentWrites } = await world.during(async () => {
      await world.apply(
        ...externalPlane({ token, namespace: "copy" }),
        credential("admin", { token }, CODER_URL, "copy"),
      );
      await world.apply(...copies);
      await labelChildren(world, "copy");
      expect(world.state(KIND, "eu", "copy")).toBe("Stalled: RecordsNotAdopted");
      await world.delete(KIND, "eu", { namespace: "copy" });
    });
    expect(sentWrites).toEqual([]);
    expectRunningOnOnlyProxy(world);
  });
});

describe("an import", () => {
  const importing = (spec, id) => proxy(spec, { annotations: { "coder.com/import-id": id } });
  const allowAtPlane = (world) => world.patch("CoderControlPlane", "main", { spec: { allowImports: true } });
  const allowAtSecret = (world) =>
    world.patch("Secret", "admin", { metadata: { annotations: { "coder.com/allow-imports": "true" } } });

  test.for([
    ["a control plane", BY_PLANE, allowAtPlane],
    ["bootstrap", BY_BOOTSTRAP, allowAtSecret],
  ])("with %s waits for permission, then keeps the proxy's ID and looks", async ([, spec, allow]) => {
    const world = await worldFor(spec);
    const { id } = world.coder.person.createProxy("eu", { display_name: "By hand", icon: "/hand.png" });
    expect((await world.during(() => world.apply(importing(spec, id)))).sentWrites).toEqual([]);
    expect(stateOf(world)).toBe("Stalled: ImportNotAllowed");

    await allow(world);
    expectRunningOnOnlyProxy(world);
    expect(world.coder.proxies).toMatchObject([{ id, display_name: "By hand", icon_url: "/hand.png" }]);
  });

  test("is refused for a proxy of another name, and for Coder's own region", async () => {
    const world = await worldFor(BY_PLANE);
    await allowAtPlane(world);
    for (const id of [world.coder.person.createProxy("asia").id, world.coder.deploymentID]) {
      expect((await world.during(() => world.apply(importing(BY_PLANE, id)))).sentWrites).toEqual([]);
      expect(stateOf(world)).toBe("Stalled: ImportRefused");
    }
  });
});
