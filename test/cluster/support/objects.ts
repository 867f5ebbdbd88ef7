// The objects that cluster tests start from.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION } from "../../../src/kube/kinds.ts";
import { type KubeObject, secretValue } from "../../stand-in/index.ts";
import type { Cluster, RunningCoder } from "./cluster.ts";
import { REPO } from "./programs.ts";

/** The Go operator's own sample of that kind, if the folder beside the repository is there. */
export function sampleFile(kind: string): string | undefined {
  const path = join(REPO, `../shared/samples/coder_v1alpha1_${kind.toLowerCase()}.yaml`);
  return existsSync(path) ? path : undefined;
}

export function coderObject(kind: string, namespace: string, name: string, spec: object): KubeObject {
  return { apiVersion: API_VERSION, kind, metadata: { namespace, name }, spec };
}

export function provisioner(namespace: string, name: string, spec: object = {}): KubeObject {
  return coderObject("CoderProvisioner", namespace, name, { controlPlaneRef: { name: "coder" }, ...spec });
}

/** A Secret whose author lets its values go to these origins. */
export function credential(
  namespace: string,
  name: string,
  stringData: object,
  ...origins: string[]
): KubeObject {
  const labels = { "coder.com/credential": "true" };
  const annotations = { "coder.com/credential-destinations": origins.join(",") };
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name, labels, annotations }, stringData };
}

/** Makes a namespace that enforces Pod Security "restricted", with a control plane for this Coder. */
export async function connect(cluster: Cluster, namespace: string, coder: RunningCoder, name = "coder") {
  const { api } = cluster;
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  if (!(await api.get("Namespace", undefined, namespace)))
    await api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } });
  await api.create(credential(namespace, `${name}-token`, { token: coder.token }, coder.url));
  const external = { url: coder.url, tokenSecretRef: { name: `${name}-token` } };
  return cluster.until(
    await api.create(coderObject("CoderControlPlane", namespace, name, { external })),
    "Ready",
  );
}

/** The value in a provisioner's key Secret. */
export async function keyValue(
  cluster: Cluster,
  { metadata, status }: KubeObject,
): Promise<string | undefined> {
  const { name, key } = status.secretRef;
  return secretValue(await cluster.api.get("Secret", metadata.namespace, name), key);
}

/** Asks the API server's admission, Pod Security too, whether it would take a pod of this Deployment. */
export function admitPod(cluster: Cluster, { metadata, spec }: KubeObject): Promise<KubeObject> {
  const podMetadata = { ...spec.template.metadata, name: metadata.name, namespace: metadata.namespace };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: podMetadata, spec: spec.template.spec };
  return cluster.api.create(pod, { dryRun: true });
}
