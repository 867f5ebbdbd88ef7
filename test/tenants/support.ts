// Control plane `main` in the namespace `coder`, and a team in the namespace `payments`.
import { provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";

export const POOL = "CoderProvisioner";
export const TEAM = "payments";
export const SHARED = { name: "main", namespace: "coder" };
export const TAGS = { team: "payments" };
export const ENTRY = { namespaces: [TEAM], tags: { team: ["payments"] } };

export const teamPool = (spec = {}, name = "p", namespace = TEAM) =>
  provisioner(name, { controlPlaneRef: SHARED, tags: TAGS, ...spec }, { namespace });

/** Another test's manifest, moved to the team's namespace. */
export function asTenant({ metadata, spec, ...rest }) {
  return {
    ...rest,
    metadata: { ...metadata, namespace: TEAM },
    ...(spec && { spec: { ...spec, controlPlaneRef: SHARED } }),
  };
}

export const sharedWorld = (tenants = [ENTRY], spec = {}) =>
  World.withControlPlane({ spec: { tenants, ...spec } });

export const setTenants = (world, tenants) => world.patch("CoderControlPlane", "main", { spec: { tenants } });

export async function teamRunning(spec = {}, tenants = [ENTRY]) {
  const world = await sharedWorld(tenants);
  await world.apply(teamPool(spec));
  return { world, coder: world.coder, first: world.coder.keys[0] };
}

export const stateOf = (world, kind = POOL, name = "p") => world.state(kind, name, TEAM);
export const messageOf = (world, kind = POOL, name = "p") =>
  world.condition(kind, name, "Ready", TEAM).message;
export const podsOf = (world) => world.pods.list(TEAM, "provisioner-p");

/** The control plane's own probes go on whatever a tenant does. */
export const aboutResources = (requests) =>
  requests.filter(({ path }) =>
    /provisioner|workspaceproxies|providers|mcp-servers|organizations\//.test(path),
  );
