// Release 0.1.0, taken from this repository's history and installed as its own docs said.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { DEFAULT_NAMESPACE } from "../../../src/manifests/values.ts";
import type { Cluster } from "./cluster.ts";
import { createCrds } from "./install.ts";
import { METACONTROLLER_CRDS } from "./metacontroller.ts";
import { REPO } from "./programs.ts";
import type { Env } from "./sandbox.ts";

const COMMIT = "9c15643";

export function whyNoFirstRelease(): string | undefined {
  const { status } = spawnSync("git", ["cat-file", "-e", `${COMMIT}^{tree}`], { cwd: REPO });
  return status === 0 ? undefined : `This clone lacks commit ${COMMIT}, which is release 0.1.0`;
}

/** Its controllers are among its manifests, and nothing here resolves the Service's name in them. */
async function pointControllersAtReplicas({ api, serviceUrl }: Cluster): Promise<void> {
  for (const controller of [
    ...(await api.list("CompositeController")),
    ...(await api.list("DecoratorController")),
  ]) {
    const hooks = JSON.stringify(controller.spec.hooks).replaceAll(
      `https://coder-sync.${DEFAULT_NAMESPACE}.svc`,
      serviceUrl,
    );
    await api.patch(controller, { spec: { hooks: JSON.parse(hooks) } });
  }
}

/** Needs a bare cluster. Metacontroller gets only that release's smaller role. */
export async function installFirstRelease(
  cluster: Cluster,
  tool: "Helm" | "Kustomize",
  env: Env,
): Promise<void> {
  const { sandbox } = cluster;
  const folder = sandbox.path("first-release");
  const run = (script: string) =>
    sandbox.run(["sh", "-ec", `cd "$FOLDER"; ${script}`], { env: { FOLDER: folder, REPO } });
  mkdirSync(folder);
  await run(`git -C "$REPO" archive ${COMMIT} | tar -x; "$REPO/node_modules/.bin/tsc" --noCheck`);
  await createCrds(cluster.api, METACONTROLLER_CRDS);

  await run("EXTRA_NAMES=IP:127.0.0.1 scripts/create-secrets.sh");
  if (tool === "Helm") {
    const values =
      "image=registry.example.com/coder-sync:0.1.0,metacontroller.createRole=true,logLevel=debug";
    await run(`helm install coder-sync manifests/chart --namespace ${DEFAULT_NAMESPACE} --set ${values}`);
  } else {
    await run(
      "kubectl apply -k manifests/crds; kubectl wait --for=condition=Established crd/codercleanups.coder.com",
    );
    await run("kubectl apply -k manifests/install; kubectl apply -k manifests/metacontroller-role");
  }
  cluster.namespace = DEFAULT_NAMESPACE;
  await pointControllersAtReplicas(cluster);
  await cluster.serve({ command: [process.execPath, `${folder}/dist/src/bin.js`, "serve"], env });
  await cluster.metacontroller.start();
}
