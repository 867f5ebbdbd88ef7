// Short ways to ask about provisioner `p`.
import { expect } from "vitest";
import { CODER_URL, externalPlane, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const KIND = "CoderProvisioner";
export const UNIQUE = { key: { naming: "Unique" } };
export const EXACT = { key: { naming: "Exact" } };
export const CREATE = { method: "POST", path: "/provisionerkeys" };
export const DELETE = { method: "DELETE", path: "/provisionerkeys" };
export const LIST = { method: "GET", path: /\/provisionerkeys$/ };

export const statusOf = (world, name = "p") => world.get(KIND, name).status;
export const keyNames = (coder) => coder.keys.map(({ name }) => name);
export const keyIDs = (coder) => coder.keys.map(({ id }) => id);
export const secretKey = (world, name = "p") => world.secretValue(`${name}-provisioner-key`, "key");
export const deploymentOf = (world, name = "p") => world.get("Deployment", `provisioner-${name}`);
export const podSpecOf = (world, name = "p") => deploymentOf(world, name).spec.template.spec;
export const podKeys = (world, name = "p") =>
  world.pods.list("coder", `provisioner-${name}`).map(({ env }) => env.CODER_PROVISIONER_DAEMON_KEY);
export const edit = (world, spec, name = "p") => world.patch(KIND, name, { spec });
export const annotate = (world, annotations, name = "p") =>
  world.patch(KIND, name, { metadata: { annotations } });
export const createsIn = (coder) =>
  coder.changes.filter(({ kind, action, by }) => kind === "key" && action === "create" && by === "client");

/** A world where `p` is Ready. */
export async function running(spec = {}, options = {}) {
  const world = await World.withControlPlane(options);
  await world.apply(provisioner("p", spec));
  return { world, coder: world.coder, first: world.coder.keys[0] };
}

/** A further Coder, with a control plane of that name. */
export async function addPlane(world, name, options = {}) {
  const url = `https://${name}.test`;
  const coder = world.addCoder(url, options);
  await world.apply(...externalPlane({ name, url, token: coder.token }));
  return coder;
}

/** Deletes control plane `main`, waits out its hold, and makes it again. */
export async function remakePlane(world, { url = CODER_URL, token }) {
  world.store.delete("CoderControlPlane", "coder", "main");
  await world.until(() => !world.get("CoderControlPlane", "main"), 60_000);
  await world.apply(...externalPlane({ url, token }));
}

/** Refuses every write of p's Secret, until the returned function is called. */
export function refuseSecretWrites(world) {
  world.store.intercept = (_verb, { kind, metadata }) =>
    kind === "Secret" && metadata.name === "p-provisioner-key" ? new Error("quota exceeded") : undefined;
  return () => (world.store.intercept = undefined);
}

/** Fails the run at the first moment that a running pod's key is dead. */
export function forbidGaps(world, coder = world.coder) {
  world.clock.afterEach = () => {
    const live = coder.keys.map(({ secret }) => secret);
    for (const { phase, env } of world.pods.list()) {
      if (phase === "running" || phase === "terminating")
        expect(live).toContain(env.CODER_PROVISIONER_DAEMON_KEY);
    }
  };
}

/** Starts a job on a pod's daemon. The pod goes on with it when it is told to stop, for as long as its grace period lets it. */
export function buildOn(world, pod, waiting) {
  const job = world.build(pod, waiting);
  return {
    job,
    finish() {
      world.coder.person.finishJob(job);
      world.pods.finish(pod);
    },
  };
}

/** A build on the newest pod that runs. */
export const startBuild = (world) =>
  buildOn(
    world,
    world.pods.list().findLast(({ phase }) => phase === "running"),
  );
