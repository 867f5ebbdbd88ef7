// The three kinds that run pods, so that one test can ask the same of each.
import { emptyWorld, lasting, managed, PLANE } from "../control-plane/support.ts";
import { coderObject, credential, NAMESPACE, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { fieldSample, SAMPLE_URL } from "../support/field.ts";

export const configMap = (name, data) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: NAMESPACE },
  data,
});

const database = { extraArgs: [`--postgres-url=${lasting.extraEnv[0].value}`] };

export const POD_KINDS = {
  pool: {
    kind: "CoderProvisioner",
    name: "p",
    deployment: "provisioner-p",
    container: "provisioner",
    world: () => World.withControlPlane(),
    manifest: (spec) => provisioner("p", spec),
  },
  proxy: {
    kind: "CoderWorkspaceProxy",
    name: "eu",
    deployment: "wsproxy-eu",
    container: "workspace-proxy",
    world: () => World.withControlPlane(),
    manifest: (spec) =>
      coderObject("CoderWorkspaceProxy", "eu", { controlPlaneRef: { name: "main" }, ...spec }),
  },
  server: {
    kind: PLANE,
    name: "main",
    deployment: "main",
    container: "coder",
    world: async () => (await emptyWorld()).world,
    manifest: (spec) => managed({ ...spec, extraArgs: [...database.extraArgs, ...(spec.extraArgs ?? [])] }),
  },
};

/** A Secret that pods of any kind may be given. */
export const podSecret = (name, data) => credential(name, data);

export async function subject(which, spec = {}, ...others) {
  const { kind, name, deployment, manifest, world: start } = POD_KINDS[which];
  const world = await start();
  await world.apply(...others, manifest(spec));
  return {
    world,
    edit: (next) => world.apply(manifest(next)),
    state: () => world.state(kind, name),
    message: () => world.condition(kind, name).message,
    pods: () => world.pods.list(NAMESPACE, deployment),
    deployment: () => world.get("Deployment", deployment),
  };
}

/** A world in which a field sample has been applied, with a Coder at the samples' external address. */
export async function withExternalSample(name) {
  const world = await World.start();
  const coder = world.addCoder(SAMPLE_URL);
  await world.apply(...fieldSample(name, { token: coder.token }));
  return { world, coder };
}
