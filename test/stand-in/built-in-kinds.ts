import { equal, type Fields, unlessEmpty } from "./json.ts";
import { selects } from "./objects.ts";
import { type KubeObject, type Resource, StoreError } from "./store.ts";

/** What the API server knows about a kind. */
export interface Kind extends Resource {
  hasGeneration: boolean;
  /** Defaults, normalises and checks a write to the object itself. */
  admit?(object: KubeObject, old: KubeObject | undefined, strict: boolean): KubeObject;
  /** The same for its status, which is undefined on a create. */
  admitStatus?(status: Fields | undefined, old: Fields | undefined, strict: boolean): Fields | undefined;
}

function invalid({ kind, metadata }: KubeObject, problem: string): never {
  throw new StoreError("Invalid", `${kind} "${metadata.name}" is invalid: ${problem}`);
}

function admitSecret(secret: KubeObject, old: KubeObject | undefined): KubeObject {
  const data = { ...secret.data };
  for (const key in secret.stringData) {
    if (secret.stringData[key] !== undefined)
      data[key] = Buffer.from(secret.stringData[key]).toString("base64");
  }
  const type = secret.type ?? "Opaque";
  if (old && old.type !== type) invalid(secret, "type: field is immutable");
  if (old?.immutable && !equal(old.data ?? {}, data)) invalid(secret, "data: field is immutable");
  return { ...secret, type, data: unlessEmpty(data), stringData: undefined };
}

function admitRoleBinding(binding: KubeObject, old: KubeObject | undefined): KubeObject {
  if (old && !equal(old.roleRef, binding.roleRef)) invalid(binding, "roleRef: cannot change roleRef");
  return binding;
}

/** Only whole cores and plain numbers are normalised; Kubernetes also rewrites `1024Mi` and the like. */
function quantities(amounts: Fields | undefined): Fields | undefined {
  if (!amounts) return undefined;
  const entries = Object.entries(amounts).map(([name, amount]) => [name, `${amount}`.replace(/000m$/, "")]);
  return unlessEmpty(Object.fromEntries(entries));
}

function admitContainer(container: Fields): Fields {
  const { env, image, resources } = container;
  return {
    ...container,
    env: unlessEmpty(
      env?.map((entry: Fields) => (entry.value === "" ? { ...entry, value: undefined } : entry)),
    ),
    args: unlessEmpty(container.args),
    envFrom: unlessEmpty(container.envFrom),
    volumeMounts: unlessEmpty(container.volumeMounts),
    imagePullPolicy:
      container.imagePullPolicy ?? (/^[^:]*$|:latest$/.test(image) ? "Always" : "IfNotPresent"),
    resources: {
      ...resources,
      limits: quantities(resources?.limits),
      requests: quantities(resources?.requests),
    },
    terminationMessagePath: container.terminationMessagePath ?? "/dev/termination-log",
    terminationMessagePolicy: container.terminationMessagePolicy ?? "File",
  };
}

function admitTemplate({ metadata, spec }: Fields): Fields {
  return {
    metadata: { ...metadata, annotations: unlessEmpty(metadata?.annotations) },
    spec: {
      ...spec,
      containers: spec.containers.map(admitContainer),
      dnsPolicy: spec.dnsPolicy ?? "ClusterFirst",
      imagePullSecrets: unlessEmpty(spec.imagePullSecrets),
      nodeSelector: unlessEmpty(spec.nodeSelector),
      restartPolicy: spec.restartPolicy ?? "Always",
      schedulerName: spec.schedulerName ?? "default-scheduler",
      securityContext: spec.securityContext ?? {},
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? 30,
      tolerations: unlessEmpty(spec.tolerations),
      volumes: unlessEmpty(spec.volumes),
    },
  };
}

function admitDeployment(deployment: KubeObject, old: KubeObject | undefined): KubeObject {
  const { spec } = deployment;
  if (old && spec === old.spec) return deployment;
  if (!spec?.selector) invalid(deployment, "spec.selector: Required value");
  if (!spec.template?.spec?.containers?.length)
    invalid(deployment, "spec.template.spec.containers: Required value");
  if (old && !equal(old.spec.selector, spec.selector))
    invalid(deployment, "spec.selector: field is immutable");
  if (!selects(spec.selector, spec.template.metadata?.labels)) {
    invalid(deployment, "spec.template.metadata.labels: `selector` does not match template `labels`");
  }
  if (spec.strategy?.type === "Recreate" && spec.strategy.rollingUpdate)
    invalid(
      deployment,
      "spec.strategy.rollingUpdate: Forbidden: may not be specified when strategy `type` is 'Recreate'",
    );
  const rollingUpdate = { maxSurge: "25%", maxUnavailable: "25%", ...spec.strategy?.rollingUpdate };
  return {
    ...deployment,
    spec: {
      ...spec,
      progressDeadlineSeconds: spec.progressDeadlineSeconds ?? 600,
      replicas: spec.replicas ?? 1,
      revisionHistoryLimit: spec.revisionHistoryLimit ?? 10,
      strategy: spec.strategy?.type === "Recreate" ? spec.strategy : { rollingUpdate, type: "RollingUpdate" },
      template: spec.template === old?.spec.template ? spec.template : admitTemplate(spec.template),
    },
  };
}

const kind = (apiVersion: string, name: string, resource: string, more: Partial<Kind> = {}): Kind => ({
  apiVersion,
  kind: name,
  resource,
  namespaced: true,
  hasStatus: false,
  hasGeneration: false,
  ...more,
});

const withStatus = (initial: Fields): Partial<Kind> => ({
  hasStatus: true,
  admitStatus: (status) => status ?? initial,
});

const RBAC = "rbac.authorization.k8s.io/v1";

export const BUILT_IN_KINDS: readonly Kind[] = [
  kind("v1", "Namespace", "namespaces", { namespaced: false, ...withStatus({ phase: "Active" }) }),
  kind("v1", "Secret", "secrets", { admit: admitSecret }),
  kind("v1", "ConfigMap", "configmaps"),
  kind("v1", "ServiceAccount", "serviceaccounts"),
  kind("v1", "Service", "services", withStatus({ loadBalancer: {} })),
  kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", withStatus({ phase: "Pending" })),
  kind("v1", "Event", "events"),
  kind(RBAC, "Role", "roles"),
  kind(RBAC, "RoleBinding", "rolebindings", { admit: admitRoleBinding }),
  kind("apps/v1", "Deployment", "deployments", {
    ...withStatus({}),
    hasGeneration: true,
    admit: admitDeployment,
  }),
  kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", {
    ...withStatus({}),
    hasGeneration: true,
  }),
  kind("networking.k8s.io/v1", "Ingress", "ingresses", {
    ...withStatus({ loadBalancer: {} }),
    hasGeneration: true,
  }),
];

/** Served only once a test installs it, as on a cluster without the Gateway API. */
export const HTTP_ROUTE = kind("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes", {
  hasStatus: true,
  hasGeneration: true,
});
