import { expect, test } from "vitest";
import { decorator, inPlace, object, secret, toy, TOY_API, toyWorld } from "./toys.ts";

const toys = { apiVersion: TOY_API, resource: "toys" };
const heldSecrets = {
  apiVersion: "v1",
  resource: "secrets",
  labelSelector: { matchLabels: { hold: "yes" } },
};

test("a decorator sets labels, annotations, status and attachments on what its selector matches", async () => {
  const controller = decorator(
    ["sync"],
    { ...toys, annotationSelector: { matchAnnotations: { on: "yes" } } },
    { attachments: [inPlace("v1", "secrets")] },
  );
  const sync = () => ({
    labels: { added: "1", dropped: null },
    annotations: { note: "1" },
    status: { reason: "Seen" },
    attachments: [secret("a")],
  });
  const { store, clock, get, requests } = await toyWorld([controller], { sync });
  store.apply(toy("example", { metadata: { labels: { dropped: "1" }, annotations: { on: "yes" } } }));
  const other = store.apply(toy("other"));
  await clock.run(1000);
  const { metadata, status } = get("Toy");
  expect([metadata.labels, metadata.annotations, status.reason]).toEqual([
    { added: "1" },
    { on: "yes", note: "1" },
    "Seen",
  ]);
  expect(Object.keys(requests().at(-1).attachments["Secret.v1"])).toEqual(["demo/a"]);
  expect(get("Toy", "other")).toBe(other);
});

test("a decorator that ignores status can label an object being deleted, at one call per change", async () => {
  const labelSelector = { matchExpressions: [{ key: "cleanup", operator: "DoesNotExist" }] };
  const sync = ({ object: { metadata } }) => ({ labels: metadata.deletionTimestamp && { cleanup: "true" } });
  const { store, clock, get, requests } = await toyWorld(
    [decorator(["sync"], { ...toys, labelSelector, ignoreStatusChanges: true })],
    { sync },
  );
  store.apply(toy("example", { metadata: { finalizers: ["example.com/hold"] } }));
  await clock.run(1000);
  store.patch("Toy", "demo", "example", { status: { reason: "Ready" } });
  await clock.run(1000);
  store.delete("Toy", "demo", "example");
  await clock.run(1000);
  expect([get("Toy").metadata.labels, get("Toy").status.reason, requests().length]).toEqual([
    { cleanup: "true" },
    "Ready",
    2,
  ]);
});

test("a decorator's finalizer keeps a Secret readable while its namespace is deleted", async () => {
  const { store, clock, get } = await toyWorld([decorator(["sync", "finalize"], heldSecrets)], {
    sync: () => ({}),
    finalize: ({ object: { metadata } }) => ({
      finalized: clock.now() > Date.parse(metadata.deletionTimestamp) + 60_000,
      resyncAfterSeconds: 5,
    }),
  });
  store.apply(secret("token", { metadata: { labels: { hold: "yes" } } }));
  store.apply(secret("plain"));
  await clock.run(1000);
  store.delete("Namespace", undefined, "demo");
  await clock.run(50_000);
  expect([get("Secret", "token")?.kind, get("Secret", "plain")]).toEqual(["Secret", undefined]);
  await clock.run(20_000);
  expect(store.get("Namespace", undefined, "demo")).toBeUndefined();
});

test("an object that leaves the selector is finalized", async () => {
  const hooks = { sync: () => ({}), finalize: () => ({ finalized: true }) };
  const { store, clock, get } = await toyWorld([decorator(["sync", "finalize"], heldSecrets)], hooks);
  store.apply(secret("token", { metadata: { labels: { hold: "yes" } } }));
  await clock.run(1000);
  expect(get("Secret", "token").metadata.finalizers).toEqual(["metacontroller.io/decoratorcontroller-deco"]);
  store.patch("Secret", "demo", "token", { metadata: { labels: null } });
  await clock.run(1000);
  expect(get("Secret", "token").metadata.finalizers).toBeUndefined();
});

test("a Namespace can have attachments, and is held by the finalizer after it has emptied", async () => {
  const namespaces = { apiVersion: "v1", resource: "namespaces", labelSelector: heldSecrets.labelSelector };
  const { store, clock, get } = await toyWorld(
    [decorator(["sync", "finalize"], namespaces, { attachments: [inPlace("v1", "secrets")] })],
    {
      sync: () => ({ attachments: [secret("a")] }),
      finalize: ({ object: { metadata } }) => ({ finalized: metadata.annotations?.done === "yes" }),
    },
  );
  store.apply(object("v1", "Namespace", "demo", { metadata: { labels: { hold: "yes" } } }));
  await clock.run(1000);
  expect(get("Secret", "a").metadata.ownerReferences[0].kind).toBe("Namespace");
  store.delete("Namespace", undefined, "demo");
  await clock.run(1000);
  expect([get("Secret", "a"), get("Namespace", "demo")?.kind]).toEqual([undefined, "Namespace"]);
  store.patch("Namespace", undefined, "demo", { metadata: { annotations: { done: "yes" } } });
  await clock.run(1000);
  expect(get("Namespace", "demo")).toBeUndefined();
});

test("a decorator's customize hook is sent every object of the kind, whatever the selector", async () => {
  const hooks = { sync: () => ({}), customize: () => ({ relatedResources: [toys] }) };
  const { store, clock, requests } = await toyWorld([decorator(["sync", "customize"], heldSecrets)], hooks);
  store.apply(toy());
  store.apply(secret("token", { metadata: { labels: { hold: "yes" } } }));
  await clock.run(1000);
  expect(requests("customize").map(({ parent }) => parent.metadata.name)).toContain("hook-token");
});
