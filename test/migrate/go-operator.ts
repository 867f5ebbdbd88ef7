// Leaves objects in a cluster, and things in a Coder, as the Go operator does. Metacontroller must be stopped meanwhile.
import { randomUUID } from "node:crypto";
import { shortHash } from "../../src/kube/names.ts";
import type { Client } from "../cluster/support/client.ts";
import type { RunningCoder } from "../cluster/support/cluster.ts";
import { coderObject, credential } from "../cluster/support/objects.ts";
import type { KubeObject } from "../stand-in/index.ts";

export const OPERATOR_NAMESPACE = "coder-system";
export const NONCE = "coder-k8s:MFRGGZDFMZTWQ2LKNNWG23TPOA";
const UPSTREAM = "https://upstream.test";
const IMAGE = "ghcr.io/coder/coder:latest";
const RBAC = "rbac.authorization.k8s.io";
const EARLIER = "2026-01-01T00:00:00Z";

const fromSecret = (name: string, secret: string, key: string) => ({
  name,
  valueFrom: { secretKeyRef: { name: secret, key } },
});

const labelsFor = (application: string, { metadata }: KubeObject) => ({
  "app.kubernetes.io/name": application,
  "app.kubernetes.io/instance": metadata.name,
  "app.kubernetes.io/managed-by": "coder-k8s",
});

export function deploymentBody(labels: object, container: object, pod = {}, annotations?: object) {
  const template = {
    metadata: { labels, annotations },
    spec: { ...pod, containers: [{ image: IMAGE, ...container }] },
  };
  return { apiVersion: "apps/v1", spec: { replicas: 1, selector: { matchLabels: labels }, template } };
}

export class GoOperator {
  readonly api: Client;
  readonly coder: RunningCoder;
  readonly namespace: string;

  constructor(api: Client, coder: RunningCoder, namespace: string) {
    this.api = api;
    this.coder = coder;
    this.namespace = namespace;
  }

  #parent(kind: string, name: string, spec: object, finalizer?: string) {
    const object = coderObject(kind, this.namespace, name, spec);
    object.metadata.finalizers = finalizer ? [`coder.com/${finalizer}-cleanup`] : undefined;
    return this.api.create(object);
  }

  #status(object: KubeObject, status: object) {
    return this.api.patch(object, { status: { observedGeneration: 1, ...status } }, "status");
  }

  #child(parent: KubeObject, labels: object, kind: string, name: string, body: object = {}) {
    const { apiVersion, metadata } = parent;
    const owner = { apiVersion, kind: parent.kind, name: metadata.name, uid: metadata.uid, controller: true };
    const identity = { name, namespace: this.namespace, labels, ownerReferences: [owner] };
    return this.api.create({ apiVersion: "v1", kind, metadata: identity, ...body } as KubeObject);
  }

  #rights(role: string, account: string) {
    const rules = [
      { apiGroups: [""], resources: ["pods", "persistentvolumeclaims"], verbs: ["get", "create"] },
    ];
    const subjects = [{ kind: "ServiceAccount", name: account, namespace: this.namespace }];
    const apiVersion = `${RBAC}/v1`;
    return {
      role: { apiVersion, rules },
      binding: { apiVersion, roleRef: { apiGroup: RBAC, kind: "Role", name: role }, subjects },
    };
  }

  async controlPlane(port: number, elsewhere: string) {
    const spec = {
      service: { port },
      rbac: { workspaceNamespaces: [elsewhere] },
      mcpServers: { organizations: [this.coder.organization.name] },
      extraEnv: [{ name: "CODER_PG_CONNECTION_URL", value: "postgres://pg/coder" }],
      expose: { ingress: { host: "coder.test" } },
    };
    const plane = await this.#parent("CoderControlPlane", "coder", spec, "workspace-rbac");
    const labels = labelsFor("coder-control-plane", plane);
    const add = this.#child.bind(this, plane, labels);
    const binding = `coder-${shortHash(`${this.namespace}\0coder`)}`;
    const rights = this.#rights(`${binding}-workspace-perms`, "coder");
    const marks = {
      namespace: elsewhere,
      labels: {
        ...labels,
        "coder.com/control-plane": "coder",
        "coder.com/control-plane-namespace": this.namespace,
      },
      annotations: { "coder.com/workspace-rbac-owner-uid": plane.metadata.uid },
    };
    for (const [kind, name, body] of [
      ["Role", `${binding}-workspace-perms`, rights.role],
      ["RoleBinding", binding, rights.binding],
    ] as const) {
      await add(kind, name, body);
      await this.api.create({ kind, metadata: { name, ...marks }, ...body } as KubeObject);
    }
    const container = {
      name: "coder",
      args: ["--http-address=0.0.0.0:8080"],
      ports: [{ name: "http", containerPort: 8080 }],
    };
    const path = {
      path: "/",
      pathType: "Prefix",
      backend: { service: { name: "coder", port: { number: port } } },
    };
    await add("ServiceAccount", "coder");
    await add("Deployment", "coder", deploymentBody(labels, container, { serviceAccountName: "coder" }));
    await add("Service", "coder", {
      spec: { selector: labels, ports: [{ name: "http", port, targetPort: 8080 }] },
    });
    await add("Ingress", "coder", {
      apiVersion: "networking.k8s.io/v1",
      spec: { rules: [{ host: "coder.test", http: { paths: [path] } }] },
    });
    await add("Secret", "coder-operator-token", { stringData: { token: this.coder.token } });
    return this.#status(plane, {
      url: this.coder.url,
      phase: "Ready",
      readyReplicas: 1,
      operatorAccessReady: true,
      operatorTokenSecretRef: { name: "coder-operator-token", key: "token" },
      licenseTier: "premium",
      externalProvisionerDaemonsEntitlement: "entitled",
      entitlementsLastChecked: EARLIER,
    });
  }

  /** Its pods have a variable that the spec no longer asks for. */
  async provisioner(name: string, status: object = {}, extraSelector = {}) {
    const key = this.coder.person.createKey(name);
    const spec = { controlPlaneRef: { name: "coder" }, terminationGracePeriodSeconds: 1 };
    const pool = await this.#parent("CoderProvisioner", name, spec, "provisioner-key");
    const labels = labelsFor("coder-provisioner", pool);
    const add = this.#child.bind(this, pool, labels);
    const [workload, account, secret] = [
      `provisioner-${name}`,
      `${name}-provisioner`,
      `${name}-provisioner-key`,
    ];
    const env = [
      { name: "CODER_URL", value: this.coder.url },
      fromSecret("CODER_PROVISIONER_DAEMON_KEY", secret, "key"),
      { name: "OUTDATED", value: "yes" },
    ];
    const container = { name: "provisioner", command: ["coder"], args: ["provisioner", "start"], env };
    const pod = { serviceAccountName: account, terminationGracePeriodSeconds: 1 };
    const checksum = { "checksum/provisioner-key": shortHash(key.secret) };
    await add("Secret", secret, { stringData: { key: key.secret } });
    await add("ServiceAccount", account);
    await add("Role", workload, this.#rights(workload, account).role);
    await add("RoleBinding", workload, this.#rights(workload, account).binding);
    await add(
      "Deployment",
      workload,
      deploymentBody({ ...labels, ...extraSelector }, container, pod, checksum),
    );
    const object = await this.#status(pool, {
      organizationID: key.organization,
      organizationName: "default",
      provisionerKeyID: key.id,
      provisionerKeyName: name,
      tagsHash: "811c9dc5",
      controlPlaneRefName: "coder",
      controlPlaneURL: this.coder.url,
      secretRef: { name: secret, key: "key" },
      ...status,
    });
    return { object, thing: key };
  }

  async proxy(name: string) {
    const { url, token, person } = this.coder;
    const thing = person.createProxy(name);
    await this.api.create(credential(this.namespace, `${name}-admin`, { token }, url));
    const bootstrap = { coderURL: url, credentialsSecretRef: { name: `${name}-admin` } };
    const proxy = await this.#parent("CoderWorkspaceProxy", name, { bootstrap });
    const labels = labelsFor("coder-workspace-proxy", proxy);
    const add = this.#child.bind(this, proxy, labels);
    const secret = `${name}-proxy-token`;
    const env = [
      { name: "CODER_PRIMARY_ACCESS_URL", value: url },
      fromSecret("CODER_PROXY_SESSION_TOKEN", secret, "token"),
    ];
    const container = {
      name: "workspace-proxy",
      args: ["wsproxy", "server"],
      env,
      ports: [{ name: "http", containerPort: 3001 }],
    };
    await add("Secret", secret, { stringData: { token: thing.secret } });
    await add("Deployment", `wsproxy-${name}`, deploymentBody(labels, container));
    await add("Service", `wsproxy-${name}`, {
      spec: { selector: labels, ports: [{ name: "http", port: 80, targetPort: 3001 }] },
    });
    const object = await this.#status(proxy, {
      registered: true,
      proxyTokenSecretRef: { name: secret, key: "token" },
    });
    return { object, thing };
  }

  async #credential(name: string) {
    const value = `upstream-key-of-${name}`;
    const { metadata } = await this.api.create(credential(this.namespace, name, { key: value }, UPSTREAM));
    const token = {
      secretName: name,
      secretKey: "key",
      secretUID: metadata.uid,
      secretResourceVersion: metadata.resourceVersion,
    };
    return { value, token, ref: { name, key: "key" } };
  }

  record({ kind, metadata: { uid, namespace, name } }: Pick<KubeObject, "kind" | "metadata">, data: object) {
    const labels = { "coder.com/cleanup-record": kind, "app.kubernetes.io/managed-by": "coder-k8s" };
    return this.api.create({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `ck8s-cleanup-${uid}`, namespace: OPERATOR_NAMESPACE, labels },
      data: {
        kind,
        uid,
        namespace,
        name,
        deploymentID: this.coder.deploymentID,
        nonce: NONCE,
        coderID: "",
        ...data,
      },
    });
  }

  /** With `nonce`, Coder has committed the create, and the operator never heard. */
  async provider(
    name: string,
    { nonce = undefined as ((uid: string) => string) | undefined, record = true, marker = true } = {},
  ) {
    const { value, token, ref } = await this.#credential(name);
    const spec = {
      controlPlaneRef: { name: "coder" },
      type: "openai",
      baseURL: UPSTREAM,
      apiKeySecretRef: ref,
    };
    const parent = await this.#parent("CoderAIProvider", name, spec, "ai-provider");
    const label = nonce?.(parent.metadata.uid);
    const fields = { base_url: UPSTREAM, api_keys: [value], display_name: label ?? name, enabled: !label };
    const thing = this.coder.person.createProvider(name, fields);
    if (record)
      await this.record(parent, { type: "openai", ...(label ? { nonce: label } : { coderID: thing.id }) });
    const applied = {
      providerID: thing.id,
      appliedGeneration: 1,
      enabled: true,
      credential: { ...token, keyID: thing.api_keys[0]!.id },
    };
    const underWay = { createAttemptTime: marker ? EARLIER : undefined, credential: token };
    return { object: await this.#status(parent, label ? underWay : applied), thing };
  }

  async mcpServer(slug: string) {
    const { value, token, ref } = await this.#credential(slug);
    const { name: organization, id: organizationID } = this.coder.organization;
    const auth = { type: "api_key", apiKey: { header: "X-Key", secretRef: ref } };
    const spec = {
      controlPlaneRef: { name: "coder" },
      organization,
      slug,
      displayName: slug,
      url: UPSTREAM,
      auth,
    };
    const parent = await this.#parent("CoderMCPServer", slug, spec, "mcp-server");
    const fields = { url: UPSTREAM, auth_type: "api_key", api_key_header: "X-Key", api_key_value: value };
    const thing = this.coder.person.createMCPServer(slug, fields);
    await this.record(parent, { coderID: thing.id, organizationID, slug });
    const status = {
      configID: thing.id,
      organizationID,
      appliedGeneration: 1,
      enabled: true,
      credentials: [{ field: "apiKey", ...token }],
    };
    return { object: await this.#status(parent, status), thing };
  }

  /** The cleanup records of a server and of an unconfirmed provider whose objects are gone. */
  async orphans() {
    const { person, organization } = this.coder;
    const gone = (kind: string) => ({
      kind,
      metadata: { uid: randomUUID(), namespace: this.namespace, name: "gone" },
    });
    const server = person.createMCPServer("gone");
    const nonce = `${NONCE}GONE`;
    const provider = person.createProvider("gone", { display_name: nonce, enabled: false });
    await this.record(gone("CoderMCPServer"), {
      coderID: server.id,
      organizationID: organization.id,
      slug: "gone",
    });
    await this.record(gone("CoderAIProvider"), { type: "openai", nonce });
    return [server, provider];
  }
}
