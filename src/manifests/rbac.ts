import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import type { Hook, ResourceDefinition } from "../controller/hook.ts";
import { API_GROUP, CLAIMS, DEPLOYMENTS, NAMESPACES, RBAC_GROUP, type ResourceType, ROLES, SECRETS } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { NAME, type Values } from "./values.ts";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "update", "patch", "delete", "deletecollection"];

function clusterRole(name: string, rules: PolicyRule[], labels?: Record<string, string>): Manifest {
  return { apiVersion: `${RBAC_GROUP}/v1`, kind: "ClusterRole", metadata: { name, labels }, rules };
}

/** Extends the built-in `view`, `edit` and `admin`. Status is left out: whoever writes it aims our deletes. */
export function userRoles(resources: ResourceDefinition[]): Manifest[] {
  const rule = (of: ResourceDefinition[], verbs: string[], suffix = "") =>
    of.length > 0 ? [{ apiGroups: [API_GROUP], resources: of.map(({ plural }) => plural + suffix), verbs }] : [];
  const extending = (role: string, rules: PolicyRule[]) =>
    clusterRole(`${NAME}-${role}`, rules, { [`${RBAC_GROUP}/aggregate-to-${role}`]: "true" });
  const namespaced = resources.filter(({ clusterScoped }) => !clusterScoped);
  const scalable = namespaced.filter(({ scale }) => scale);
  return [
    extending("view", [...rule(resources, READ), ...rule(scalable, ["get"], "/scale")]),
    extending("edit", [...rule(namespaced, WRITE), ...rule(scalable, ["update", "patch"], "/scale")]),
  ];
}

interface Need {
  group: string;
  resource: string;
  verbs: string[];
}

function need(types: Omit<ResourceType, "kind">[] | undefined, verbs: string[], subresource = ""): Need[] {
  return (types ?? []).map(({ apiVersion, plural }) => ({
    group: apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "",
    resource: plural + subresource,
    verbs,
  }));
}

const types = (apiVersion: string, ...plurals: string[]) => plurals.map((plural) => ({ apiVersion, plural }));

const OWN_NEEDS = [
  ...need(
    types("metacontroller.k8s.io/v1alpha1", "compositecontrollers", "decoratorcontrollers", "controllerrevisions"),
    READ,
  ),
  ...need(types("apiextensions.k8s.io/v1", "customresourcedefinitions"), READ),
  ...need([NAMESPACES, SECRETS], READ),
  ...need(types("v1", "events"), ["create", "patch"]),
];

/** Kubernetes lets nobody make a Role with a right that they lack, and these are in the Roles for workspaces. */
const GRANTED_NEEDS = need(
  [...types("v1", "pods"), CLAIMS, DEPLOYMENTS],
  [...READ, ...WRITE],
);

function needsOf(hook: Hook): Need[] {
  const [parents, children = []] =
    hook.type === "composite" ? [[hook.resource], hook.children] : [hook.resources, hook.attachments];
  return [
    ...need(parents, [...READ, "update"]),
    ...(hook.type === "composite" ? need(parents, ["update"], "/status") : []),
    // Some clusters ask for this of whoever sets `blockOwnerDeletion` on a child.
    ...(children.length > 0 ? need(parents, ["update"], "/finalizers") : []),
    ...need(children, [...READ, "create", "update", "delete"]),
    ...need(hook.related, READ),
    ...(children.includes(ROLES) ? GRANTED_NEEDS : []),
  ];
}

/** One rule for each API group and set of verbs, in a fixed order. */
function toRules(needs: Need[]): PolicyRule[] {
  const rules = new Map<string, PolicyRule & { resources: string[] }>();
  const idOf = ({ group, resource }: Need) => `${group} ${resource}`;
  for (const id of [...new Set(needs.map(idOf))].sort()) {
    const [group = "", resource = ""] = id.split(" ");
    const asked = needs.filter((each) => idOf(each) === id).flatMap((each) => each.verbs);
    const verbs = [...READ, ...WRITE].filter((verb) => asked.includes(verb));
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
  const account = {
    kind: "ServiceAccount",
    name: values.text("metacontroller.serviceAccount"),
    namespace: values.text("metacontroller.namespace"),
  };
  return [
    clusterRole(name, toRules([...OWN_NEEDS, ...hooks.flatMap(needsOf)])),
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name },
      subjects: [account],
    },
  ];
}
