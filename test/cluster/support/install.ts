// Installs the shipped manifests with the commands of docs/install.md.
import { DEFAULT_NAMESPACE } from "../../../src/manifests/values.ts";
import type { KubeObject } from "../../stand-in/store.ts";
import type { Client } from "./client.ts";
import { METACONTROLLER_USER } from "./kubernetes.ts";
import type { Sandbox } from "./sandbox.ts";
import { waitFor } from "./wait.ts";

export interface InstallOptions {
  /** Installs the chart, not the Kustomize base. */
  helm?: { namespace: string; values?: object };
  /** Lets Metacontroller do everything, as its stock role does. By default it has only our least-privilege role. */
  stockRole?: boolean;
}

export async function createCrds(api: Client, crds: KubeObject[]): Promise<void> {
  await Promise.all(crds.map((crd) => api.create(crd)));
  for (const { spec } of crds) {
    const apiVersion = `${spec.group}/${spec.versions[0].name}`;
    // Discovery is remembered, so for a CRD that is made again only a list shows that it is served.
    await waitFor(`${spec.names.kind} to be served`, async () => {
      const resource = await api.store.discover(apiVersion, spec.names.kind);
      return resource && api.store.readAll(resource);
    });
  }
}

/** Resolves to the service's namespace. */
export async function install(sandbox: Sandbox, { helm, stockRole }: InstallOptions): Promise<string> {
  const namespace = helm?.namespace ?? DEFAULT_NAMESPACE;
  const kubectl = (...args: string[]) => sandbox.run(["kubectl", ...args]);
  if (helm) {
    const release = ["coder-sync", "manifests/chart", "--namespace", namespace, "--create-namespace"];
    const values = ["--set", "metacontroller.createRole=true", "--values", "-"];
    await sandbox.run(["helm", "install", ...release, ...values], {
      input: JSON.stringify(helm.values ?? {}),
    });
  } else {
    await kubectl("apply", "-k", "manifests/install");
    await kubectl("apply", "-k", "manifests/metacontroller-role");
  }
  if (stockRole) {
    const binding = ["--clusterrole=cluster-admin", `--user=${METACONTROLLER_USER}`];
    await kubectl("create", "clusterrolebinding", "metacontroller", ...binding);
  }
  return namespace;
}
