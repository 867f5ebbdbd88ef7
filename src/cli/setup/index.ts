// `coder-sync setup`: the steps of an install that must happen in order, which one `kubectl apply` cannot promise.
// Metacontroller raises warning events for a controller whose Secrets, kinds or service are not there yet.
import { setTimeout as sleep } from "node:timers/promises";
import { type Hook, hookName } from "../../controller/hook.ts";
import { CLEANUP, DEPLOYMENTS, type ResourceType, SECRETS } from "../../kube/kinds.ts";
import type { KubeObject, Manifest } from "../../kube/objects.ts";
import { CONTROLLER_TYPES, controllerFor, type Endpoint } from "../../manifests/controllers.ts";
import { hostName } from "../../manifests/service.ts";
import { cleanupSingleton, CLUSTER_ROLES, SETUP_NAME } from "../../manifests/setup-job.ts";
import { NAME } from "../../manifests/values.ts";
import { type Deployment, hasOnlyNewPods } from "../../workload/deployment.ts";
import { type ApiServer, unlessStatus } from "./api-server.ts";
import { tlsSecret, tokenSecret } from "./secrets.ts";

export interface SetupOptions {
  secretName: string;
  tlsSecretName: string;
  createSecrets: boolean;
  certManager: boolean;
  /** Metacontroller's `--discovery-interval`. */
  discoverySeconds: number;
  /** Where Metacontroller calls the service, if not at its Service's name. */
  serviceUrl?: string;
}

const RETRY_MS = 1000;

const groupPath = (apiVersion: string) => `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}`;

function pathOf({ apiVersion, plural }: ResourceType, name: string, namespace?: string): string {
  const scope = namespace ? `/namespaces/${namespace}` : "";
  return `${groupPath(apiVersion)}${scope}/${plural}${name && `/${name}`}`;
}

/** It never gives up, because Kubernetes deletes a failed Job's pod, and with it the log that says why. */
async function retry<T>(step: () => Promise<T>): Promise<T> {
  let reported: string | undefined;
  for (;;) {
    try {
      return await step();
    } catch (error) {
      const { message } = error as Error;
      if (message !== reported) console.log(`Waiting: ${message}`);
      reported = message;
      await sleep(RETRY_MS);
    }
  }
}

/** The API server refuses a name that is taken, so no Secret can be overwritten, not even in a race. */
async function createIfMissing(api: ApiServer, secret: Manifest): Promise<void> {
  const created = await unlessStatus(409, api.request("POST", pathOf(SECRETS, "", api.namespace), secret));
  console.log(`Secret ${secret.metadata.name} ${created ? "was created" : "exists, and is left as it is"}.`);
}

async function isServed(api: ApiServer, { apiVersion, plural }: ResourceType): Promise<boolean> {
  const group = await api.get<{ resources: { name: string }[] }>(groupPath(apiVersion));
  return group?.resources.some(({ name }) => name === plural) ?? false;
}

async function requireKinds(api: ApiServer, hooks: readonly Hook[]): Promise<void> {
  for (const type of Object.values(CONTROLLER_TYPES))
    if (!(await isServed(api, type)))
      throw new Error(`the cluster has no kind ${type.kind}. Install Metacontroller.`);
  for (const hook of hooks)
    if (hook.type === "composite" && !(await isServed(api, hook.resource)))
      throw new Error(`the cluster has no kind ${hook.resource.kind}. Apply this release's CRDs.`);
}

/** A controller cannot start without the kinds that it attaches, such as the Gateway API's HTTPRoute. */
async function missingAttachment(api: ApiServer, hook: Hook): Promise<ResourceType | undefined> {
  for (const type of (hook.type === "decorator" && hook.attachments) || [])
    if (!(await isServed(api, type))) return type;
  return undefined;
}

/** A pod of the release before would not know the routes of a new controller. */
async function requireService(api: ApiServer): Promise<void> {
  const deployment = await api.get<Deployment>(pathOf(DEPLOYMENTS, NAME, api.namespace));
  if (deployment && hasOnlyNewPods(deployment) && deployment.status?.availableReplicas) return;
  const look = `kubectl -n ${api.namespace} describe pods -l app.kubernetes.io/name=${NAME}`;
  throw new Error(`Deployment ${NAME} has not rolled out. If this lasts, run: ${look}`);
}

const controllerPath = (hook: Hook) => pathOf(CONTROLLER_TYPES[hook.type], hookName(hook));

async function applyController(api: ApiServer, hook: Hook, endpoint: Endpoint): Promise<void> {
  // The install's ClusterRole owns the controllers, so that Kubernetes deletes them with the install.
  const { apiVersion, kind, metadata } = await api.request<KubeObject>(
    "GET",
    pathOf(CLUSTER_ROLES, SETUP_NAME),
  );
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
  const live = await api.get<KubeObject>(controllerPath(hook));
  const desired = controllerFor(hook, endpoint);
  const controller = { ...desired, metadata: { ...(live ?? desired).metadata, ownerReferences } };
  // RBAC can limit a create to certain names only if it is an apply. An apply would keep an old release's fields.
  await api.request(live ? "PUT" : "PATCH", controllerPath(hook), controller);
}

/** Every step can be repeated, so the Job may run at each upgrade and at each GitOps sync. */
export async function setup(api: ApiServer, hooks: readonly Hook[], options: SetupOptions): Promise<void> {
  const { namespace } = api;
  const endpoint: Endpoint = {
    url: options.serviceUrl ?? `https://${hostName(namespace)}`,
    token: { namespace, name: options.secretName, key: "hook-token" },
    ca: { namespace, name: options.tlsSecretName, key: "ca.crt" },
  };
  if (options.createSecrets) await retry(() => createIfMissing(api, tokenSecret(options.secretName)));
  if (options.createSecrets && !options.certManager) {
    const secret = await tlsSecret(options.tlsSecretName, new URL(endpoint.url).hostname);
    await retry(() => createIfMissing(api, secret));
  }

  await retry(() => requireKinds(api, hooks));
  const missing = await retry(() => Promise.all(hooks.map((hook) => missingAttachment(api, hook))));
  // Metacontroller learns of new kinds only at its next discovery, which itself takes a moment.
  await Promise.all([sleep(options.discoverySeconds * 1200), retry(() => requireService(api))]);

  for (const [index, hook] of hooks.entries()) {
    const type = missing[index];
    if (type) {
      await retry(() => unlessStatus(404, api.request("DELETE", controllerPath(hook))));
      console.log(`Controller ${hookName(hook)} is left out, because the cluster has no kind ${type.kind}.`);
    } else await retry(() => applyController(api, hook, endpoint));
  }
  await retry(() => api.request("PATCH", pathOf(CLEANUP, cleanupSingleton.metadata.name), cleanupSingleton));
  console.log("The controllers are installed.");
}
