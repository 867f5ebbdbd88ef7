import { coderObject, NAMESPACE } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const KIND = "CoderAIGatewayKey";
export const SECRET = "edge-key";
export const CREATE = { method: "POST", path: "/ai-gateway/keys" };
export const ALLOWED = { aiGateway: { allowKeys: true } };
export const QUICK = { gracePeriodSeconds: 600, consumerWaitSeconds: 0 };

export const gatewayKey = (spec = {}, metadata = {}) =>
  coderObject(KIND, "edge", { controlPlaneRef: { name: "main" }, secretName: SECRET, ...spec }, metadata);

export const newWorld = (spec = {}) => World.withControlPlane({ spec: { ...ALLOWED, ...spec } });

export async function withKey(spec = {}) {
  const world = await newWorld();
  await world.apply(gatewayKey(spec));
  return world;
}

export function createKey(world, name) {
  world.coder.person.call("POST", "/ai-gateway/keys", { name });
  return world.coder.gatewayKeys.at(-1);
}

export const stateOf = (world) => world.state(KIND, "edge");
export const statusOf = (world) => world.get(KIND, "edge").status;
export const messageOf = (world) => world.condition(KIND, "edge").message;
export const valueOf = (world) => world.secretValue(SECRET, "key");
export const valuesInCoder = (world) => world.coder.gatewayKeys.map(({ secret }) => secret);
export const podsOf = (world) => world.pods.list(NAMESPACE, "ai-gateway-edge");
export const rotate = (world, trigger = "1") =>
  world.patch(KIND, "edge", { spec: { rotation: { trigger } } });
