import { coderObject, NAMESPACE } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const PLANE = "CoderControlPlane";
export const HOST = `main.${NAMESPACE}.svc.cluster.local`;
export const DAY = 86_400_000;
export const managed = (spec = {}) => coderObject(PLANE, "main", spec);

/** A world with a fresh Coder where the pods of control plane `main` will be. */
export async function emptyWorld(coderOptions = {}, worldOptions = {}) {
  const world = await World.start(worldOptions);
  const coder = world.addCoder(`http://${HOST}`, { firstUser: false, licensed: false, ...coderOptions });
  return {
    world,
    coder,
    state: () => world.state(PLANE, "main"),
    token: () => world.secretValue("main-operator-token", "token"),
    /** Days pass with nothing running, which costs no syncs. */
    async skip(ms) {
      world.metacontroller.stop();
      await world.run(ms);
      await world.metacontroller.start();
      await world.run();
    },
  };
}

export async function running(spec = {}, ...others) {
  const scene = await emptyWorld();
  await scene.world.apply(...others, managed(spec));
  return scene;
}
