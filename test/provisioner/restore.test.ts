import { describe, expect, test } from "vitest";
import { shortHash } from "../../src/kube/names.ts";
import { CODER_URL, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  addPlane,
  annotate,
  createsIn,
  DELETE,
  deploymentOf,
  edit,
  KIND,
  LIST,
  podKeys,
  remakePlane,
  running,
  secretKey,
  statusOf,
} from "./pool.ts";

const CHILDREN = [
  ["Secret", "p-provisioner-key"],
  ["ServiceAccount", "p-provisioner"],
  ["Deployment", "provisioner-p"],
];

/** As a backup tool brings it back: no UID, status or owner. */
function backedUp(
  { metadata: { name, namespace, labels, annotations }, status: _status, ...rest },
  into = namespace,
) {
  return { ...rest, metadata: { name, namespace: into, labels, annotations } };
}

/** Does what the commands in the condition say. */
async function followAdvice(world, namespace = "coder") {
  const { message } = world.condition(KIND, "p", "Ready", namespace);
  const adopt = /annotate coderprovisioner p (coder.com\/adopt-records)=(\S+)/.exec(message);
  if (adopt) world.store.patch(KIND, namespace, "p", { metadata: { annotations: { [adopt[1]]: adopt[2] } } });
  const label =
    /label secret,serviceaccount,role,rolebinding,deployment -l \S+instance=p\S* controller-uid=(\S+)/.exec(
      message,
    );
  for (const [kind, name] of label ? CHILDREN : []) {
    if (world.get(kind, name, namespace))
      world.store.patch(kind, namespace, name, { metadata: { labels: { "controller-uid": label[1] } } });
  }
  await world.run();
}

/** A second cluster beside the same Coder, and a backup of the first. */
async function restoredCluster(spec) {
  const { world: lost, coder, first } = await running(spec);
  const world = await World.start({ seed: 2 });
  world.coders.set(CODER_URL, coder);
  await world.apply(...externalPlane({ token: coder.token }));
  const children = CHILDREN.map(([kind, name]) => backedUp(lost.get(kind, name)));
  return { world, coder, first, children, parent: backedUp(lost.get(KIND, "p")), status: statusOf(lost) };
}

describe("a restored provisioner", () => {
  test.each([
    ["before its children", "Exact", true],
    ["after its children", "Exact", false],
    ["after its children", "Unique", false],
  ])(
    "that comes %s (%s) keeps its pods running, and adopts its key on request",
    async (_, naming, parentFirst) => {
      const { world, coder, first, children, parent } = await restoredCluster({
        key: { naming },
        tags: { a: "b" },
      });
      for (const batch of parentFirst ? [[parent], children] : [children, [parent]])
        await world.apply(...batch);
      expect(world.state(KIND, "p")).toBe("Stalled: KeySecretNotOwned");
      const [pod] = world.pods.list();

      await followAdvice(world);
      expect(world.state(KIND, "p")).toBe("Ready: Running");
      expect([statusOf(world).provisionerKeyID, coder.keys, world.pods.list()]).toEqual([
        first.id,
        [first],
        [pod],
      ]);
      await world.delete(KIND, "p");
      await world.run(11 * MINUTE);
      expect(coder.keys).toEqual([]);
    },
  );

  test.each(["Exact", "Unique"])(
    "that comes without its Secret names its earlier %s key, and leaves it alone",
    async (naming) => {
      const { world, coder, first, parent } = await restoredCluster({ key: { naming } });
      const others = ["p-other", "pp", `q-${"a".repeat(20)}`].map((name) => coder.person.createKey(name));
      await world.apply({ ...parent, spec: { ...parent.spec, key: {} } });
      expect(world.state(KIND, "p")).toBe("Ready: Running");
      const { status, message } = world.condition(KIND, "p", "EarlierKeysFound");
      expect([status, message.match(/"p\S*" \(ID \S+\)/g)]).toEqual([
        "True",
        [`"${first.name}" (ID ${first.id})`],
      ]);
      expect((await world.during(() => world.run(5 * MINUTE))).writes).toEqual([]);
      await world.delete(KIND, "p");
      await world.run(11 * MINUTE);
      expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, [first, ...others]]);
    },
  );

  test("stops naming an earlier key once a person has deleted it, and never names its own", async () => {
    const { world, coder, first, parent } = await restoredCluster({});
    await world.apply(parent);
    coder.person.deleteKey(first);
    world.busyMs = MINUTE;
    await edit(world, { tags: { a: "b" } });
    expect([coder.keys.length, world.condition(KIND, "p", "EarlierKeysFound")]).toEqual([2, undefined]);
  });

  test("that has its status too waits for a person, and then owns its key", async () => {
    const { world, coder, first, children, parent, status } = await restoredCluster({});
    for (const child of children) world.store.apply(child);
    world.store.setStatus(world.store.apply(parent), status);
    await world.run();
    expect(coder.keys).toEqual([first]);
    await followAdvice(world);
    await world.run(MINUTE);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    expect([coder.keys, secretKey(world)]).toEqual([[first], first.secret]);
  });

  test("whose children are labelled but not adopted changes nothing", async () => {
    const { world, coder, first, children, parent } = await restoredCluster({});
    await world.apply(...children, parent);
    const { uid } = world.get(KIND, "p").metadata;
    for (const [kind, name] of CHILDREN)
      await world.patch(kind, name, { metadata: { labels: { "controller-uid": uid } } });
    expect(world.state(KIND, "p")).toBe("Stalled: RecordsNotAdopted");
    expect(podKeys(world)).toEqual([first.secret]);
    await world.delete(KIND, "p");
    expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, [first]]);
  });
});

test.each([false, true])(
  "a copy in another namespace never deletes the original's key (with status: %s)",
  async (withStatus) => {
    const { world, coder, first } = await running();
    await world.apply(
      ...externalPlane({ token: coder.token, namespace: "copy" }),
      backedUp(world.get(...CHILDREN[0]), "copy"),
    );
    const copy = world.store.apply(backedUp(world.get(KIND, "p"), "copy"));
    if (withStatus) world.store.setStatus(copy, statusOf(world));
    await world.patch(KIND, "p", { spec: { tags: { a: "b" } } }, "copy");
    await world.delete("Secret", "p-provisioner-key", { namespace: "copy" });
    await world.delete(KIND, "p", { namespace: "copy" });
    await world.run(15 * MINUTE);
    expect([world.get(KIND, "p", "copy"), coder.keys]).toEqual([undefined, [first]]);
  },
);

describe("a provisioner of the Go operator", () => {
  /** Its status has no control plane UID. The hooks first hear of it when the returned world runs. */
  async function takenOver(status = {}) {
    const world = await World.withControlPlane();
    const first = world.coder.person.createKey("p");
    const parent = world.store.apply(provisioner("p", { terminationGracePeriodSeconds: 0 }));
    const selector = {
      "app.kubernetes.io/name": "coder-provisioner",
      "app.kubernetes.io/instance": "p",
      "app.kubernetes.io/managed-by": "coder-k8s",
    };
    const labels = { ...selector, "controller-uid": parent.metadata.uid };
    const secret = plainSecret("p-provisioner-key", { key: first.secret });
    world.store.apply({ ...secret, metadata: { ...secret.metadata, labels } });
    const env = [
      { name: "CODER_URL", value: CODER_URL },
      {
        name: "CODER_PROVISIONER_DAEMON_KEY",
        valueFrom: { secretKeyRef: { name: "p-provisioner-key", key: "key" } },
      },
    ];
    const template = {
      metadata: { labels: selector, annotations: { "checksum/provisioner-key": shortHash(first.secret) } },
      spec: {
        terminationGracePeriodSeconds: 0,
        containers: [{ name: "provisioner", image: "ghcr.io/coder/coder:latest", env }],
      },
    };
    const metadata = { name: "provisioner-p", namespace: "coder", labels };
    world.store.apply({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 1, selector: { matchLabels: selector }, template },
    });
    world.store.setStatus(parent, {
      organizationID: first.organization,
      organizationName: "default",
      provisionerKeyID: first.id,
      provisionerKeyName: "p",
      tagsHash: "811c9dc5",
      controlPlaneRefName: "main",
      controlPlaneURL: CODER_URL,
      secretRef: { name: "p-provisioner-key", key: "key" },
      ...(typeof status === "function" ? status(world.coder) : status),
    });
    return { world, coder: world.coder, first };
  }

  /** The spec is moved to another Coder before the first sync. */
  async function takenOverAndMoved() {
    const taken = await takenOver();
    const { world } = taken;
    world.metacontroller.stop();
    const other = await addPlane(world, "other");
    world.store.patch(KIND, "coder", "p", { spec: { controlPlaneRef: { name: "other" } } });
    return { ...taken, other };
  }

  test("that moves gets no key of the new Coder while a pod still calls the old one", async () => {
    const { world, other } = await takenOverAndMoved();
    world.pods.stall(true);
    await world.metacontroller.start();
    await world.run(MINUTE);
    expect([world.state(KIND, "p"), other.keys]).toEqual(["Reconciling: WaitingForRollout", []]);

    world.pods.stall(false);
    await world.run(MINUTE);
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [other.keys[0].secret]]);
    expect(deploymentOf(world).metadata.annotations).not.toHaveProperty("coder.com/former-url");
  });

  test("that leaves a Coder which is down does not show that Coder's key to the next", async () => {
    const { world, coder, first, other } = await takenOverAndMoved();
    coder.inject({}, { type: "fail" });
    await world.metacontroller.start();
    await world.run(MINUTE);
    expect(world.condition(KIND, "p").message).toContain("delete their Deployment");

    // For a while the Secret still shows the old key, and no URL.
    world.lag = ({ object }) => (object.kind === "Secret" ? 2000 : 0);
    await world.delete("Deployment", "provisioner-p");
    await world.run(MINUTE);
    expect(podKeys(world)).toEqual([other.keys[0].secret]);
    expect(JSON.stringify(other.requests)).not.toContain(first.secret);
  });

  test("with an exact name gets a new key when its Coder is reached under another host", async () => {
    const { world, coder } = await takenOver();
    world.metacontroller.stop();
    world.coders.set("https://alias.test", coder);
    await world.apply(...externalPlane({ name: "alias", url: "https://alias.test", token: coder.token }));
    world.store.patch(KIND, "coder", "p", {
      spec: { controlPlaneRef: { name: "alias" }, key: { naming: "Exact" } },
    });
    // No rollout gives the pods their URL through the Secret, so only stopping them makes a new key safe.
    world.store.patch("Secret", "coder", "p-provisioner-key", { data: { key: null } });
    await world.metacontroller.start();
    await world.run(5 * MINUTE);
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [coder.keys[0].secret]]);
  });

  test("keeps its key although its Secret comes into view late", async () => {
    const { world, coder, first } = await takenOver();
    const secret = backedUp(world.get("Secret", "p-provisioner-key"));
    world.store.delete("Secret", "coder", "p-provisioner-key");
    await world.until(() => statusOf(world).pendingKeys, MINUTE);
    await world.apply(secret);
    await world.run(2 * MINUTE);
    expect(coder.keys).toEqual([first]);
  });

  test("keeps its key, gains the control plane's UID, and has its Secret gain the URL before the pods read it", async () => {
    const { world, coder, first } = await takenOver();
    world.clock.afterEach = () =>
      expect(world.pods.list().map(({ phase }) => phase)).not.toContain("waiting");
    await world.run();
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    expect([coder.keys, podKeys(world)]).toEqual([[first], [first.secret]]);
    expect(statusOf(world).controlPlaneUID).toBe(world.get("CoderControlPlane", "main").metadata.uid);
    const [url] = deploymentOf(world).spec.template.spec.containers[0].env;
    expect(url).toEqual({
      name: "CODER_URL",
      valueFrom: { secretKeyRef: { name: "p-provisioner-key", key: "key-url" } },
    });
    await world.delete(KIND, "p");
    expect(coder.keys).toEqual([]);
  });

  test("keeps its key's name until the key is replaced for another reason", async () => {
    const { world, coder, first } = await takenOver();
    expect((await world.during(() => world.run(30 * MINUTE))).sentWrites).toEqual([]);
    expect(coder.keys).toEqual([first]);
    await edit(world, { tags: { a: "b" } });
    expect(coder.keys).toMatchObject([{ name: expect.stringMatching(/^p-[a-z2-7]{20}$/) }]);
  });

  test("gets a new key if Coder says that the old one is gone", async () => {
    const { world, coder, first } = await takenOver();
    coder.person.deleteKey(first);
    await world.run(MINUTE);
    expect(coder.keys).toMatchObject([{ secret: podKeys(world)[0] }]);
  });

  test("is left as it is by any other answer", async () => {
    const { world, coder, first } = await takenOver();
    coder.inject(LIST, { type: "foreign-404" });
    await world.run(MINUTE);
    expect(statusOf(world)).toMatchObject({ provisionerKeyID: first.id });
    expect([statusOf(world).controlPlaneUID, createsIn(coder)]).toEqual([undefined, []]);
  });

  test("gets no token if its control plane now has another URL", async () => {
    const { world, coder } = await takenOver({
      controlPlaneURL: "https://old.test",
      organizationID: "old",
      provisionerKeyID: "old-id",
    });
    const old = world.addCoder("https://old.test");
    coder.person.deleteKey(coder.keys[0]);
    await world.run(MINUTE);
    expect(old.requests).toEqual([]);
    expect(world.condition(KIND, "p", "ControlPlaneChangedKeyKept").message).toContain("old-id");
  });

  test("has its pending keys deleted by ID, and those without one only reported", async () => {
    const { world, coder } = await takenOver(({ person, organization }) => {
      const place = { controlPlaneRefName: "main", coderURL: CODER_URL, organizationName: "default" };
      person.createKey("unknown");
      const known = (keyName) => ({
        ...place,
        keyName,
        organizationID: organization.id,
        keyID: person.createKey(keyName).id,
      });
      return {
        pendingKeys: [
          known("replaced"),
          { ...known("unapplied"), unpublished: true },
          { ...place, keyName: "unknown", unpublished: true },
        ],
      };
    });
    await world.run(MINUTE);
    expect(coder.keys.map(({ name }) => name)).toEqual(["p", "unknown"]);
    expect(world.condition(KIND, "p", "UnverifiedKeyKept").message).toContain('"unknown"');
  });

  test("binds its key to the old control plane when it moves on, so one made again there is not used", async () => {
    const { world, coder, first } = await takenOver();
    const fault = coder.inject(DELETE, { type: "fail" });
    world.store.patch(KIND, "coder", "p", { spec: { controlPlaneRef: { name: "other" } } });
    await addPlane(world, "other");
    await world.run(MINUTE);
    expect(statusOf(world).pendingKeys).toMatchObject([
      { keyID: first.id, controlPlaneUID: world.get("CoderControlPlane", "main").metadata.uid },
    ]);
    const token = coder.person.issueToken();
    await remakePlane(world, { token });
    fault.remove();
    await edit(world, { replicas: 2 });
    await world.run(10 * MINUTE);
    expect(coder.keys).toEqual([first]);
    expect(
      coder.requests.filter((request) => request.token === token && request.path.includes("provisionerkeys")),
    ).toEqual([]);
  });
});

test("a restored Secret's key is not adopted if the database that gives its deployment ID lacks it", async () => {
  const { world, coder, first, children, parent } = await restoredCluster({});
  await world.apply(...children, parent);
  // To the pool this looks as if the URL had moved just after the key was looked up.
  const vanish = { type: "before", run: () => coder.person.deleteKey(first) };
  const afterLookup = () => coder.inject({ path: "/buildinfo" }, vanish, { times: 1 });
  const lookup = coder.inject(
    { path: "/provisionerkeys/self" },
    { type: "before", run: afterLookup },
    { times: 1 },
  );
  await followAdvice(world);
  await followAdvice(world);
  expect([lookup.hits, world.events.filter(({ type }) => type === "adopted")]).toEqual([1, []]);
});

test("a restored Secret that is newer than the status has its key adopted too", async () => {
  const { world: lost, coder } = await running();
  const [parent, status] = [backedUp(lost.get(KIND, "p")), structuredClone(statusOf(lost))];
  // The earlier key is still in Coder, so its restored record stays.
  const outage = coder.inject(DELETE, { type: "fail" });
  await annotate(lost, { "coder.com/rotate": "1" });
  outage.remove();
  const rotated = secretKey(lost);

  const world = await World.start({ seed: 2 });
  world.coders.set(CODER_URL, coder);
  await world.apply(
    ...externalPlane({ token: coder.token }),
    ...CHILDREN.map(([kind, name]) => backedUp(lost.get(kind, name))),
  );
  world.store.setStatus(world.store.apply(parent), status);
  await world.run();
  await followAdvice(world);
  await followAdvice(world);
  await world.run(2 * MINUTE);
  expect([secretKey(world), coder.keys.map(({ secret }) => secret)]).toEqual([rotated, [rotated]]);
});

test("a restored Secret's key is not adopted if the pool forgets it", async () => {
  const { world, coder, first, children, parent } = await restoredCluster({});
  parent.metadata.annotations = { "coder.com/forget-records": first.id };
  await world.apply(...children, parent);
  await followAdvice(world);
  await followAdvice(world);
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), statusOf(world).attempts]).toEqual(["Ready: Running", 1]);
  expect(coder.keys).toContain(first);
});
