import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { lastApplied } from "./index.ts";
import { object, secret, toy, TOY_API, toyWorld } from "./toys.ts";

const SAMPLES = new URL("../../../shared/samples/hook-requests/", import.meta.url);
const sample = (name) => JSON.parse(readFileSync(new URL(`${name}.json`, SAMPLES), "utf8"));

/** Blanks what differs between any two clusters. The store keeps no managedFields. */
const comparable = (body) =>
  JSON.parse(
    JSON.stringify(body, (key, value) => {
      if (key === "managedFields") return undefined;
      return /^resourceVersion$|Timestamp$/.test(key) ? typeof value : value;
    }).replaceAll(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UID"),
  );

/** Plays the run that the samples were taken from, under the controllers that they hold. */
async function replay() {
  const [settled, finalizing, decorating] = ["sync-with-children", "finalize", "decorator-sync"].map(sample);
  const applied = ["Deployment.apps/v1", "Secret.v1"].map((kind) =>
    lastApplied(Object.values(settled.children[kind])[0]),
  );
  const [pods, key] = applied.map((child) => ({
    ...child,
    metadata: { ...child.metadata, labels: { ...child.metadata.labels, "controller-uid": undefined } },
  }));
  const [token] = Object.values(settled.related["Secret.v1"]);
  const tokens = {
    apiVersion: "v1",
    resource: "secrets",
    namespace: "demo",
    labelSelector: { matchLabels: token.metadata.labels },
  };
  const world = await toyWorld([settled.controller], {
    customize: ({ parent }) => ({
      relatedResources: parent.metadata.deletionTimestamp
        ? [tokens, { apiVersion: TOY_API, resource: "toycleanups" }]
        : [tokens],
    }),
    sync: ({ object: decorated, parent }) => {
      if (decorated) return { labels: finalizing.parent.metadata.labels };
      return {
        status: settled.parent.status,
        children: [pods, parent.status.records ? key : { ...key, stringData: { key: "toy-key-1" } }],
      };
    },
    finalize: () => ({ status: finalizing.parent.status, children: [pods, key] }),
  });
  const { store, clock, metacontroller } = world;
  store.apply(secret(token.metadata.name, { metadata: { labels: token.metadata.labels }, data: token.data }));
  store.setStatus(
    store.apply(object(TOY_API, "ToyCleanup", "cluster", { spec: {} })),
    finalizing.related[`ToyCleanup.${TOY_API}`].cluster.status,
  );
  store.apply(toy());
  await clock.run(1000);
  store.delete("Toy", "demo", "example");
  await clock.run(1000);
  await metacontroller.add(decorating.controller);
  await clock.run(1000);
  return world;
}

describe.skipIf(!existsSync(SAMPLES))(
  "requests equal real Metacontroller's (needs ../shared/samples)",
  () => {
    test.each([
      ["customize", (requests) => requests("customize")[0]],
      ["sync-first", (requests) => requests()[0]],
      ["sync-with-children", (requests) => requests().findLast(({ parent }) => parent)],
      ["finalize", (requests) => requests("finalize").at(-1)],
      ["decorator-sync", (requests) => requests().find((body) => body.object)],
    ])("%s", async (name, pick) => {
      const { requests } = await replay();
      expect(comparable(pick(requests))).toEqual(comparable(sample(name)));
    });
  },
);
