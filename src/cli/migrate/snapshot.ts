// Reads everything that a plan looks at.
import type { Hook } from "../../controller/hook.ts";
import { API_GROUP } from "../../kube/kinds.ts";
import { MANAGED_BY, MANAGED_BY_LABEL } from "../../kube/names.ts";
import { RECORD_LABEL } from "./go-records.ts";
import type { Api, Query } from "./kubectl.ts";
import { composites } from "./plan.ts";

const BUILT_IN = [
  "namespaces",
  "serviceaccounts",
  "services",
  "deployments.apps",
  "ingresses.networking.k8s.io",
  "roles.rbac.authorization.k8s.io",
  "rolebindings.rbac.authorization.k8s.io",
];
const OTHERS_CRDS = [
  "httproutes.gateway.networking.k8s.io",
  "compositecontrollers.metacontroller.k8s.io",
  "decoratorcontrollers.metacontroller.k8s.io",
];

export async function readCluster(api: Api, hooks: readonly Hook[], operatorNamespace: string) {
  const crds = await api.list({ type: "customresourcedefinitions.apiextensions.k8s.io" });
  const ours = composites(hooks).map(({ resource }) => `${resource.plural}.${API_GROUP}`);
  const served = [...ours, ...OTHERS_CRDS].filter((type) =>
    crds.some(({ metadata }) => metadata.name === type),
  );
  const queries: Query[] = [
    { type: BUILT_IN.join(",") },
    { type: "secrets", selector: `${MANAGED_BY_LABEL}=${MANAGED_BY}` },
    // The Go operator leaves that label off the Secret of a gateway key.
    { type: "secrets", selector: `app.kubernetes.io/name=coder-ai-gateway-key,!${MANAGED_BY_LABEL}` },
    // Anyone could write a record in another namespace, and so choose what is deleted in Coder.
    { type: "configmaps", namespace: operatorNamespace, selector: RECORD_LABEL },
    { type: "pods,leases.coordination.k8s.io", namespace: operatorNamespace },
  ];
  const rest = (await Promise.all(queries.map((query) => api.list(query)))).flat();
  // Last, so that whatever was read above and has no owner here has really lost it.
  const owners = served.length > 0 ? await api.list({ type: served.join(",") }) : [];
  return [...crds, ...rest, ...owners];
}
