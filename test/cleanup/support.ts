// Several namespaces with Coders of their own, and what their hook calls cost.
import { externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";

export const POOL = "CoderProvisioner";
export const TASK = "CoderCleanupTask";
export const NO_DRAIN = { terminationGracePeriodSeconds: 0 };

export const clusterStatus = (world) => world.get("CoderCleanup", "cluster").status;

export const recordedIDs = (world) =>
  world.store.list(TASK).flatMap(({ status }) => (status.entries ?? []).map(({ record }) => record.id));

/** A namespace with its own Coder, and so many pools that each have a key. */
export async function addTeam(world, namespace, pools) {
  const url = `https://${namespace}.test`;
  const coder = world.addCoder(url);
  await world.apply(...externalPlane({ url, token: coder.token, namespace }));
  for (let index = 0; index < pools; index++)
    world.store.apply(provisioner(`p${index}`, { ...NO_DRAIN, replicas: 0 }, { namespace }));
  // Scanning every answer for hundreds of keys is slow, and the small tests do it.
  if (pools > 20) coder.secrets.add = () => {};
  await world.run();
  await world.until(() => coder.keys.length === pools, 5 * MINUTE);
  return coder;
}

export function deletePools(world, namespace) {
  for (const { metadata } of world.store.list(POOL, namespace))
    world.store.delete(POOL, namespace, metadata.name);
}

export async function untilPoolsAreGone(world, namespace, withinMs) {
  for (let waitedMs = 0; world.store.list(POOL, namespace).length > 0; waitedMs += 1000) {
    if (waitedMs >= withinMs)
      throw new Error(`The pools of ${namespace} are still there after ${withinMs} ms`);
    await world.run(1000);
  }
}

const sizes = new WeakMap();

/** The store never changes an object in place, so each is measured once. */
export function bytesOf({ controller, parent, object, children, attachments, related }) {
  const grouped = [children, attachments, related].flatMap((groups) => Object.values(groups ?? {}));
  return [controller, parent ?? object, ...grouped.flatMap(Object.values)].reduce((sum, each) => {
    if (!sizes.has(each)) sizes.set(each, JSON.stringify(each).length);
    return sum + sizes.get(each);
  }, 0);
}

/** Answers 413 as the HTTP server does, at a limit that a test can reach cheaply. Returns the refused calls' subjects. */
export function limitRequests(world, limitBytes = 200_000) {
  const refused = new Set();
  const call = world.call.bind(world);
  world.call = async (path, body) => {
    if (bytesOf(body) <= limitBytes) return call(path, body);
    const { kind, metadata } = body.parent ?? body.object;
    refused.add(`${kind} ${metadata.namespace ?? metadata.name}`);
    return { status: 413, body: { message: "body: is too large" } };
  };
  return refused;
}

/** 25 Secrets that claim to be operator tokens, and together pass the limit of `limitRequests`. */
export function floodWithTokens(world, namespace) {
  for (let index = 0; index < 25; index++) {
    const metadata = { namespace, name: `flood-${index}`, labels: { "coder.com/operator-token": "true" } };
    world.store.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata,
      stringData: { token: "x".repeat(10_000) },
    });
  }
}
