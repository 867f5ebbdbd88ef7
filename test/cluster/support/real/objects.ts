// The objects that tests on the real Coder start from.
import { findCondition } from "../../../../src/kube/conditions.ts";
import { type KubeObject, secretValue } from "../../../stand-in/index.ts";
import { cluster } from "../suite.ts";
import { coderAPI } from "./coder.ts";
import type { Substitutions } from "./container.ts";
import { type Postgres, startPostgres } from "./postgres.ts";
import { kubelet, machine } from "./suite.ts";

/** Makes a namespace that enforces Pod Security "restricted", and whose pods run. */
export async function createNamespace(name: string, substitutions?: Substitutions): Promise<void> {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
  kubelet.runPodsIn(name, substitutions);
}

/** The same, with an empty PostgreSQL behind the host `db` and the socket folder `/sockets/db`. */
export async function createNamespaceWithDatabase(name: string): Promise<Postgres> {
  const postgres = await startPostgres(machine);
  await createNamespace(name, {
    "@db/": `@127.0.0.1:${postgres.port}/`,
    "host=/sockets/db": `host=${postgres.socketFolder}&port=${postgres.port}`,
  });
  return postgres;
}

/** Creates these in order, in this namespace whichever they name. */
export async function createAll(namespace: string, manifests: KubeObject[]): Promise<KubeObject[]> {
  const created: KubeObject[] = [];
  for (const each of manifests)
    created.push(await cluster.api.create({ ...each, metadata: { ...each.metadata, namespace } }));
  return created;
}

export const readyCondition = (object: KubeObject) => findCondition(object as any, "Ready")!;

export async function operatorToken({ metadata }: KubeObject): Promise<string> {
  const secret = await cluster.api.get("Secret", metadata.namespace, `${metadata.name}-operator-token`);
  return secretValue(secret, "token")!;
}

export async function ownerLogin({ metadata }: KubeObject) {
  const secret = await cluster.api.get("Secret", metadata.namespace, `${metadata.name}-owner`);
  return { email: secretValue(secret, "email")!, password: secretValue(secret, "password")! };
}

/** The URL at which this process reaches the plain HTTP port of a managed Coder's ready pod. */
export function podURL({ metadata }: KubeObject): string {
  const { host, port } = machine.network.resolve(`http://${metadata.name}.${metadata.namespace}.svc`)!;
  return `http://${host}:${port}`;
}

/** Resolves to a way to call a managed Coder with the operator token. */
export const asOperator = async (plane: KubeObject) => coderAPI(podURL(plane), await operatorToken(plane));
