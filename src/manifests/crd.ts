import type { Hook, PrinterColumn, ResourceDefinition } from "../controller/hook.ts";
import { API_GROUP, API_VERSION } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { type OpenApiSchema, structural } from "./openapi.ts";

/** For objects whose deletion would take records with it: Argo CD, Flux and Helm all leave them be. */
export const NEVER_PRUNE = {
  "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
  "helm.sh/resource-policy": "keep",
};

export const resourcesOf = (hooks: readonly Hook[]): ResourceDefinition[] =>
  hooks.flatMap((hook) => (hook.type === "composite" ? [hook.resource] : []));

const readyColumn = (name: string, field: string): PrinterColumn => ({
  name,
  type: "string",
  jsonPath: `.status.conditions[?(@.type=="Ready")].${field}`,
});

function printerColumns({ columns }: ResourceDefinition): PrinterColumn[] {
  return [
    readyColumn("Ready", "status"),
    readyColumn("Reason", "reason"),
    ...columns,
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
    { ...readyColumn("Message", "message"), priority: 1 },
  ];
}

function objectSchema({ kind, description, spec, status, rules }: ResourceDefinition): OpenApiSchema {
  return {
    type: "object",
    description,
    ...(spec.required?.length > 0 && { required: ["spec"] }),
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec: structural(spec, `${kind}.spec`),
      // Without this default, a new object would show neither `observedGeneration: -1` nor the fence.
      status: { ...structural(status, `${kind}.status`), default: {} },
    },
    ...(rules?.length && { "x-kubernetes-validations": rules }),
  };
}

export function crdFor(resource: ResourceDefinition): Manifest {
  const { kind, plural, clusterScoped, scale } = resource;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${API_GROUP}`, annotations: NEVER_PRUNE },
    spec: {
      group: API_GROUP,
      scope: clusterScoped ? "Cluster" : "Namespaced",
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames: [resource.shortName],
        categories: ["coder"],
      },
      versions: [
        {
          name: API_VERSION.slice(API_GROUP.length + 1),
          served: true,
          storage: true,
          subresources: { status: {}, ...(scale && { scale }) },
          additionalPrinterColumns: printerColumns(resource),
          schema: { openAPIV3Schema: objectSchema(resource) },
        },
      ],
    },
  };
}
