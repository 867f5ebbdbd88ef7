// Snapshots of a cluster, and an API server in memory to carry plans out on.
import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { migrate } from "../../src/cli/migrate/index.ts";
import { ClusterError } from "../../src/cli/migrate/kubectl.ts";
import { standardLabels } from "../../src/kube/names.ts";
import { hooks, externals } from "../../src/main.ts";

export const NOW = Date.parse("2026-06-01T00:00:00Z");
export const NONCE = "coder-k8s:MFRGGZDFMZTWQ2LKNNWG23TPOA";
export const [ID, OTHER_ID, DEPLOYMENT_ID] = ["1", "2", "3"].map(
  (digit) => "00000000-0000-4000-a000-00000000000" + digit,
);
export const DELETING = { deletionTimestamp: "2026-05-01T00:00:00Z" };

export function object(kind, name, metadata = {}, rest = {}) {
  const apiVersion = kind.startsWith("Coder") ? "coder.com/v1alpha1" : "v1";
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: "team", uid: `${kind}-${name}`, resourceVersion: "1", ...metadata },
    ...rest,
  };
}

export const namespace = (name, labels = {}) => object("Namespace", name, { namespace: undefined, labels });
export const cleanup = () =>
  object(
    "CoderCleanup",
    "cluster",
    { namespace: undefined },
    { spec: {}, status: { fence: { revision: 4 } } },
  );

const CRDS = new URL("../../manifests/crds/", import.meta.url);
const crds = readdirSync(CRDS)
  .filter((file) => file.startsWith("coder"))
  .map((file) => parse(readFileSync(new URL(file, CRDS), "utf8")));

export function provider(status, metadata = {}) {
  const spec = {
    controlPlaneRef: { name: "coder" },
    type: "openai",
    baseURL: "https://llm.test",
    apiKeySecretRef: { name: "key", key: "key" },
  };
  return object(
    "CoderAIProvider",
    "models",
    { finalizers: ["coder.com/ai-provider-cleanup"], ...metadata },
    { spec, status },
  );
}

export function pool(metadata = {}, spec = {}, status = {}) {
  const finalizers = ["coder.com/provisioner-key-cleanup"];
  return object(
    "CoderProvisioner",
    "pool",
    { finalizers, ...metadata },
    { spec: { controlPlaneRef: { name: "coder" }, ...spec }, status },
  );
}

export const POOL_LABELS = standardLabels("coder-provisioner", "pool");
export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** The cleanup record of `provider`. */
export function record(data = {}, kind = "CoderAIProvider") {
  const uid = data.uid ?? "CoderAIProvider-models";
  const metadata = { namespace: "coder-system", labels: { "coder.com/cleanup-record": kind } };
  const fields = {
    kind,
    uid,
    namespace: "team",
    name: "models",
    type: "openai",
    deploymentID: DEPLOYMENT_ID,
    nonce: NONCE,
  };
  return object("ConfigMap", `ck8s-cleanup-${uid}`, metadata, {
    data: { ...fields, createAttemptTime: "2026-01-01T00:00:00Z", ...data },
  });
}

function merge(target, patch) {
  if (patch === undefined) return target;
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) merged[key] = merge(merged[key], value);
  return merged;
}

export class Snapshot {
  writes = [];
  /** Runs before each write, and may throw or change an object. */
  beforeWrite = (_step) => {};

  constructor(...objects) {
    this.crds = structuredClone(crds);
    this.objects = [namespace("team"), namespace("coder-system"), ...objects];
  }

  get(kind, name) {
    return this.objects.find(
      (each) => each.kind === kind && (name ?? each.metadata.name) === each.metadata.name,
    );
  }

  async describe() {
    return "memory";
  }

  /** The first list gives the CRDs, and the first of Secrets gives everything else. */
  async list({ type, selector }) {
    if (type.startsWith("customresourcedefinitions")) return this.crds;
    return type === "secrets" && !selector.includes("!") ? JSON.parse(JSON.stringify(this.objects)) : [];
  }

  async write(step, resourceVersion) {
    this.beforeWrite(step);
    const index = this.objects.findIndex(({ metadata }) => metadata.uid === step.object.metadata.uid);
    if (this.objects[index]?.metadata.resourceVersion !== resourceVersion) return undefined;
    this.writes.push(`${step.verb} ${step.object.kind}`);
    const next = `${Number(resourceVersion) + 1}`;
    const written = merge(merge(this.objects[index], step.patch), { metadata: { resourceVersion: next } });
    const released = written.metadata.deletionTimestamp && written.metadata.finalizers.length === 0;
    this.objects.splice(index, 1, ...(step.verb === "delete" || released ? [] : [written]));
    return next;
  }

  failAfter(count, message = "connection refused") {
    this.beforeWrite = () => {
      if (this.writes.length === count) throw new ClusterError(message);
    };
  }

  async migrate(options = {}) {
    const lines = [];
    const say = (line) => lines.push(line);
    const world = { hooks, externals, api: this, now: () => NOW, print: say, complain: say };
    const code = await migrate(world, {
      operatorNamespace: "coder-system",
      clusterDomain: "cluster.local",
      apply: true,
      ...options,
    });
    return { code, output: lines.join("\n") };
  }
}
