import { CALL_MS } from "../coder/budget.ts";
import { type Hook, hookName } from "../controller/hook.ts";
import { resourceType, type ResourceType } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { asResourceRule } from "../kube/protocol.ts";

type SecretKeyRef = { namespace: string; name: string; key: string };

/** How Metacontroller reaches the service. */
export interface Endpoint {
  /** An origin, such as `https://coder-sync.coder-sync-system.svc`. */
  url: string;
  /** The bearer token that it sends. */
  token: SecretKeyRef;
  /** The CA that it trusts, in place of the system's. */
  ca?: SecretKeyRef;
}

const METACONTROLLER_API = "metacontroller.k8s.io/v1alpha1";

export const CONTROLLER_TYPES: Record<Hook["type"], ResourceType> = {
  composite: resourceType("CompositeController", "compositecontrollers", METACONTROLLER_API),
  decorator: resourceType("DecoratorController", "decoratorcontrollers", METACONTROLLER_API),
};

const CALLS = ["sync", "finalize", "customize"] as const;

function webhooks(hook: Hook, { url, token, ca }: Endpoint) {
  const entries = CALLS.filter((call) => hook[call]).map((call) => {
    const webhook = {
      url: `${url}/hooks/${hookName(hook)}/${call}`,
      // The service ends a call before this, so that no two calls for one object overlap.
      timeout: `${CALL_MS / 1000 + 2}s`,
      authorization: { type: "Bearer", secretRef: token },
      ...(ca && { caBundle: { secretRef: ca } }),
    };
    return [call, { version: "v2", webhook }];
  });
  return Object.fromEntries(entries);
}

// The default never updates a child, and the rolling methods would repeat a call's effects.
const inPlace = (type: ResourceType) => ({ ...asResourceRule(type), updateStrategy: { method: "InPlace" } });

function watched(hook: Hook) {
  if (hook.type === "decorator") {
    const { attachments = [] } = hook;
    const resources = hook.resources.map(({ ignoreStatusChanges, ...rule }) => ({
      ...asResourceRule(rule),
      ignoreStatusChanges,
    }));
    return { resources, ...(attachments.length > 0 && { attachments: attachments.map(inPlace) }) };
  }
  return {
    generateSelector: true,
    parentResource: asResourceRule(hook.resource),
    ...(hook.children.length > 0 && { childResources: hook.children.map(inPlace) }),
  };
}

/** Its name is part of the finalizer that Metacontroller adds, so no install may change it. */
export function controllerFor(hook: Hook, endpoint: Endpoint): Manifest {
  return {
    apiVersion: METACONTROLLER_API,
    kind: CONTROLLER_TYPES[hook.type].kind,
    metadata: { name: hookName(hook) },
    spec: { ...watched(hook), hooks: webhooks(hook, endpoint) },
  };
}
