import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import type { Hook, ResourceDefinition } from "../controller/hook.ts";
import {
  API_GROUP,
  CLAIMS,
  DEPLOYMENTS,
  NAMESPACES,
  RBAC_GROUP,
  type ResourceType,
  ROLES,
  SECRETS,
} from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import type { Values } from "./templating.ts";
import { NAME } from "./values.ts";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "update", "patch", "delete", "deletecollection"];

function clusterRole(name: string, rules: PolicyRule[], labels?: Record<string, string>): Manifest {
  return { apiVersion: `${RBAC_GROUP}/v1`, kind: "ClusterRole", metadata: { name, labels }, rules };
}

/** Extends the built-in `view`, `edit` and `admin`. Status is left out: whoever writes it chooses what we delete. */
export function userRoles(resources: ResourceDefinition[]): Manifest[] {
  const rule = (of: ResourceDefinition[], verbs: string[], suffix = "") =>
    of.length > 0
      ? [{ apiGroups: [API_GROUP], resources: of.map(({ plural }) => plural + suffix), verbs }]
      : [];
  const extending = (role: string, rules: PolicyRule[]) =>
    clusterRole(`${NAME}-${role}`, rules, { [`${RBAC_GROUP}/aggregate-to-${role}`]: "true" });
  const namespaced = resources.filter(({ clusterScoped }) => !clusterScoped);
  const scalable = namespaced.filter(({ scale }) => scale);
  return [
    extending("view", [...rule(resources, READ), ...rule(scalable, ["get"], "/scale")]),
    extending("edit", [...rule(namespaced, WRITE), ...rule(scalable, ["update", "patch"], "/scale")]),
  ];
}

const types = (apiVersion: string, ...plurals: string[]) => plurals.map((plural) => ({ apiVersion, plural }));

/** One rule for each API group and set of verbs, in a fixed order. */
function rulesFor(hooks: readonly Hook[]): PolicyRule[] {
  const needed = new Map<string, string[]>();
  function need(resources: Omit<ResourceType, "kind">[], verbs: string[], subresource = ""): void {
    for (const { apiVersion, plural } of resources) {
      const id = `${apiVersion.includes("/") ? apiVersion.split("/")[0] : ""} ${plural}${subresource}`;
      needed.set(id, [...(needed.get(id) ?? []), ...verbs]);
    }
  }

  const own = ["compositecontrollers", "decoratorcontrollers", "controllerrevisions"];
  need(types("metacontroller.k8s.io/v1alpha1", ...own), READ);
  need([...types("apiextensions.k8s.io/v1", "customresourcedefinitions"), NAMESPACES, SECRETS], READ);
  need(types("v1", "events"), ["create", "patch"]);
  for (const hook of hooks) {
    const [parents, children = []] =
      hook.type === "composite" ? [[hook.resource], hook.children] : [hook.resources, hook.attachments];
    need(parents, [...READ, "update"]);
    if (hook.type === "composite") need(parents, ["update"], "/status");
    // Some clusters ask for this of whoever sets `blockOwnerDeletion` on a child.
    if (children.length > 0) need(parents, ["update"], "/finalizers");
    need(children, [...READ, "create", "update", "delete"]);
    need(hook.related ?? [], READ);
    // Kubernetes lets nobody make a Role with a right that they lack, and these are in the Roles for workspaces.
    if (children.includes(ROLES)) need([...types("v1", "pods"), CLAIMS, DEPLOYMENTS], [...READ, ...WRITE]);
  }

  const rules = new Map<string, PolicyRule & { resources: string[] }>();
  for (const id of [...needed.keys()].sort()) {
    const [group = "", resource = ""] = id.split(" ");
    const verbs = [...READ, ...WRITE].filter((verb) => needed.get(id)?.includes(verb));
    const key = `${group} ${verbs}`;
    const rule = rules.get(key) ?? { apiGroups: [group], resources: [], verbs };
    rule.resources.push(resource);
    rules.set(key, rule);
  }
  return [...rules.values()];
}

/** All that Metacontroller needs to run these hooks, in place of its stock role, which allows everything. */
export function metacontrollerRole(hooks: readonly Hook[], values: Values): Manifest[] {
  const name = `${NAME}-metacontroller`;
  const namespace = values.text("metacontroller.namespace");
  return [
    clusterRole(name, rulesFor(hooks)),
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name: values.text("metacontroller.serviceAccount"), namespace }],
    },
  ];
}
