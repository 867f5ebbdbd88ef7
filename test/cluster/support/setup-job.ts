// Plays the kubelet for the install's Job: a real process, with the Job's settings and only its ServiceAccount's rights.
import { dirname } from "node:path";
import { SETUP_NAME } from "../../../src/manifests/setup-job.ts";
import type { Client } from "./client.ts";
import { readKubeconfig } from "./kubernetes.ts";
import { Daemon, type Env, type Sandbox } from "./sandbox.ts";
import { waitFor } from "./wait.ts";

let runs = 0;

/** Starts the Job's pod. `program` is the image's entry point. */
export async function startSetupJob(
  sandbox: Sandbox,
  api: Client,
  namespace: string,
  program: string[],
  more: Env,
) {
  const jobs = await api.store.request("GET", `/apis/batch/v1/namespaces/${namespace}/jobs`);
  const { metadata, spec } = jobs.items.find((job) => job.metadata.name.startsWith(SETUP_NAME));
  const { serviceAccountName, containers } = spec.template.spec;
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccountName}`;
  const { status } = await api.store.request("POST", `${account}/token`, { spec: {} });
  const { server, ca } = readKubeconfig(sandbox.path("admin.kubeconfig"));
  sandbox.write("job/token", status.token);
  sandbox.write("job/ca.crt", ca);
  const env = {
    ...Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value])),
    KUBERNETES_SERVICE_HOST: new URL(server).hostname,
    KUBERNETES_SERVICE_PORT: new URL(server).port,
    SERVICE_ACCOUNT_DIR: dirname(sandbox.write("job/namespace", namespace)),
    ...more,
  };
  const pod = new Daemon(sandbox, `setup-${++runs}`, [...program, ...containers[0].args], () => true, env);
  await pod.start();
  return {
    log: () => pod.log(),
    kill: () => pod.kill(),
    /** Waits for it to end, deletes the Job as its time to live would, and resolves to its log. */
    async finished(): Promise<string> {
      await waitFor("the setup Job to end", () => !pod.pid || Promise.reject(new Error(pod.log())));
      if (!pod.log().endsWith("The controllers are installed.\n")) throw new Error(pod.log());
      const path = `/apis/batch/v1/namespaces/${namespace}/jobs/${metadata.name}`;
      await api.store.request("DELETE", path, { propagationPolicy: "Background" });
      return pod.log();
    },
  };
}
