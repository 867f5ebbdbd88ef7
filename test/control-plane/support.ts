import { coderObject, NAMESPACE, plainSecret } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const PLANE = "CoderControlPlane";
export const HOST = `main.${NAMESPACE}.svc.cluster.local`;
export const DAY = 86_400_000;
/** Only a Coder whose database outlasts its pod is exposed. */
export const lasting = { extraEnv: [{ name: "CODER_PG_CONNECTION_URL", value: "postgres://pg/coder" }] };
export const throwAway = { storage: { ephemeral: true } };
export const ingress = {
  expose: { ingress: { host: "coder.example.com" } },
  service: { type: "LoadBalancer" },
};
export const database = { database: { connectionSecretRef: { name: "db", key: "uri" } } };
export const waysIn = (world) => [
  Boolean(world.get("Ingress", "main")),
  world.get("Service", "main").spec.type,
];
export const OPEN = [true, "LoadBalancer"];
export const CLOSED = [false, "ClusterIP"];
export const managed = (spec = {}) => coderObject(PLANE, "main", spec);
export const podsOf = (world) => world.pods.list(NAMESPACE, "main");
export const tlsSecret = ({ cert, key }, name = "cert") =>
  plainSecret(name, { "tls.crt": cert, "tls.key": key });

/** A world with a fresh Coder where the pods of control plane `main` will be. */
export async function emptyWorld(coderOptions = {}, worldOptions = {}) {
  const world = await World.start(worldOptions);
  const coder = world.addCoder(`http://${HOST}`, { firstUser: false, licensed: false, ...coderOptions });
  world.coders.set(`https://${HOST}`, coder);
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
