import { expect } from "vitest";
import { CODER_URL, coderObject, credential, NAMESPACE } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const KIND = "CoderWorkspaceProxy";
export const SECRET = "eu-proxy-token";
export const OTHER_URL = "https://other.test";
export const CREATE = { method: "POST", path: "/workspaceproxies" };
export const UPDATE = { method: "PATCH", path: "/workspaceproxies" };

export const BY_PLANE = { controlPlaneRef: { name: "main" } };
export const BY_BOOTSTRAP = { bootstrap: { coderURL: CODER_URL, credentialsSecretRef: { name: "admin" } } };
export const BY_TOKEN = { primaryAccessURL: CODER_URL, proxySessionTokenSecretRef: { name: "given" } };
/** The two ways to have a proxy registered. */
export const REGISTERING = [
  ["a control plane", BY_PLANE],
  ["bootstrap", BY_BOOTSTRAP],
];

export const proxy = (spec, metadata = {}) => coderObject(KIND, "eu", spec, metadata);

/** With what the spec needs to reach Coder, and no more: a control plane, or the Secret `admin`. */
export async function worldFor(spec, options = {}) {
  if (spec.controlPlaneRef) return World.withControlPlane(options);
  const world = await World.start();
  await world.apply(credential("admin", { token: world.coder.token }));
  return world;
}

export async function running(spec) {
  const world = await worldFor(spec);
  await world.apply(proxy(spec));
  expectRunningOnOnlyProxy(world);
  return world;
}

export const stateOf = (world) => world.state(KIND, "eu");
export const statusOf = (world) => world.get(KIND, "eu").status;
export const podsOf = (world) => world.pods.list(NAMESPACE, "wsproxy-eu");
export const podTokens = (world) => podsOf(world).map(({ env }) => env.CODER_PROXY_SESSION_TOKEN);
export const templateOf = (world) => world.get("Deployment", "wsproxy-eu").spec.template;
export const leftovers = (world) => world.get("CoderCleanup", "cluster").status.leftovers ?? [];

export function expectRunningOnOnlyProxy(world, coder = world.coder) {
  expect(stateOf(world)).toBe("Ready: Running");
  expect(coder.proxies).toHaveLength(1);
  const [{ id, secret }] = coder.proxies;
  expect(podTokens(world)).toEqual([secret]);
  expect(statusOf(world)).toMatchObject({
    registered: true,
    proxyID: id,
    records: [{ id, state: "applied" }],
  });
}
