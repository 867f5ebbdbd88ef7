// Real etcd, kube-apiserver and kube-controller-manager, on loopback.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { testCertificate } from "../../fake-coder/index.ts";
import { ApiStore, type Credentials } from "./api-store.ts";
import { Client } from "./client.ts";
import { Daemon, freePort, type Sandbox } from "./sandbox.ts";

/** The account of Metacontroller's own install. It has only the rights that a test binds to it. */
export const METACONTROLLER_USER = "system:serviceaccount:metacontroller:metacontroller";

/** One request of Metacontroller's, from the API server's audit log. */
export interface ApiCall {
  verb: string;
  /** Such as `secrets` or `coderprovisioners/status`. */
  resource: string;
  namespace?: string;
  name?: string;
  code: number;
}

export interface Kubernetes {
  api: Client;
  metacontrollerKubeconfig: string;
  /** Not started: it looks for new kinds only every 30 s, so it is best started after the CRDs. */
  controllerManager: Daemon;
  /** Metacontroller's requests so far, but for reads of single objects. */
  calls(): ApiCall[];
}

export const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export const answers = async (url: string) => (await fetch(url)).ok;

async function startEtcd(sandbox: Sandbox): Promise<string> {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const options = flags({
    "data-dir": sandbox.path("etcd"),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    "unsafe-no-fsync": true,
  });
  await new Daemon(sandbox, "etcd", ["etcd", ...options], () => answers(`${url}/health`)).start();
  return url;
}

function writeKubeconfig(sandbox: Sandbox, name: string, { server, ca, token }: Credentials): string {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return sandbox.write(`${name}.kubeconfig`, JSON.stringify(config));
}

export function readKubeconfig(path: string): Credentials {
  const { clusters, users } = JSON.parse(readFileSync(path, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  return { server, ca: atob(ca), token: users[0].user.token };
}

function auditFlags(sandbox: Sandbox) {
  const verbs = ["list", "watch", "create", "update", "patch", "delete"];
  const policy = {
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    omitStages: ["RequestReceived", "ResponseStarted"],
    rules: [{ level: "Metadata", users: [METACONTROLLER_USER], verbs }],
  };
  return flags({
    "audit-policy-file": sandbox.write("audit-policy.json", JSON.stringify(policy)),
    "audit-log-path": sandbox.write("audit.log", ""),
    "audit-log-maxsize": 10_000,
  });
}

function readCalls(sandbox: Sandbox): ApiCall[] {
  // The last piece is empty, or a line still being written.
  const lines = readFileSync(sandbox.path("audit.log"), "utf8").split("\n").slice(0, -1);
  return lines.map((line) => {
    const { verb, objectRef, responseStatus } = JSON.parse(line);
    const { resource, subresource, namespace, name } = objectRef;
    const full = subresource ? `${resource}/${subresource}` : resource;
    return { verb, resource: full, namespace, name, code: responseStatus.code };
  });
}

const CONTROLLERS = [
  "garbagecollector",
  "namespace",
  "serviceaccount",
  "clusterrole-aggregation",
  "pvc-protection",
];

function controllerManager(sandbox: Sandbox, kubeconfig: string, api: Client, more: string[]): Daemon {
  const options = flags({
    kubeconfig,
    controllers: [...CONTROLLERS, ...more].join(),
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 1000,
    "kube-api-burst": 2000,
  });
  const isReady = () => api.get("ServiceAccount", "default", "default");
  return new Daemon(sandbox, "kube-controller-manager", ["kube-controller-manager", ...options], isReady);
}

export async function startKubernetes(sandbox: Sandbox, moreControllers: string[] = []): Promise<Kubernetes> {
  const [etcd, { ca, key, cert }, port] = await Promise.all([
    startEtcd(sandbox),
    testCertificate(),
    freePort(),
  ]);
  const admin = { server: `https://127.0.0.1:${port}`, ca, token: randomUUID() };
  const metacontroller = { ...admin, token: randomUUID() };
  const tokens = `${admin.token},admin,1,system:masters\n${metacontroller.token},${METACONTROLLER_USER},2\n`;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signingKey = sandbox.write("signing.key", privateKey.export({ type: "sec1", format: "pem" }));
  const options = flags({
    "etcd-servers": etcd,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": port,
    "tls-cert-file": sandbox.write("apiserver.crt", cert),
    "tls-private-key-file": sandbox.write("apiserver.key", key),
    "token-auth-file": sandbox.write("tokens.csv", tokens),
    "authorization-mode": "RBAC",
    "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
    "service-account-issuer": admin.server,
    "service-account-key-file": signingKey,
    "service-account-signing-key-file": signingKey,
    "service-cluster-ip-range": "10.96.0.0/16",
  });
  const api = new Client(new ApiStore(admin));
  sandbox.onClose(() => api.store.close());
  const command = ["kube-apiserver", ...options, ...auditFlags(sandbox)];
  await new Daemon(sandbox, "kube-apiserver", command, () => api.store.request("GET", "/readyz")).start();
  return {
    api,
    metacontrollerKubeconfig: writeKubeconfig(sandbox, "metacontroller", metacontroller),
    controllerManager: controllerManager(
      sandbox,
      writeKubeconfig(sandbox, "admin", admin),
      api,
      moreControllers,
    ),
    calls: () => readCalls(sandbox),
  };
}
