// A controller with a child kind whose CRD is missing does not start. So the HTTPRoute has one of its own.
import type { DecoratorHook } from "../../../src/controller/hook.ts";
import { findCondition, ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { CONTROL_PLANE, resourceType } from "../../../src/kube/kinds.ts";
import {
  annotation,
  isDeleting,
  type KubeObject,
  type Manifest,
  manifestOf,
} from "../../../src/kube/objects.ts";
import { allObjects, type DecoratorRequest } from "../../../src/kube/protocol.ts";
import { restateAll } from "../../../src/kube/restate.ts";
import { normalize } from "../../../src/workload/normalize.ts";
import { httpPort } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { identityOf, parseSpec, parseStatus } from "../spec.ts";
import { mayExpose } from "./exposure.ts";

const GROUP = "gateway.networking.k8s.io";
const HTTP_ROUTES = resourceType<{ spec: object }>("HTTPRoute", "httproutes", `${GROUP}/v1`);
/** The control plane cannot watch routes, so this says that its own exists. It holds the UID, so a copy says nothing. */
const ROUTED_ANNOTATION = "coder.com/http-route-for";
export const ROUTE_CONDITION = "HTTPRouteReady";
const PATIENCE_MS = 25_000;

/** With the Gateway API's defaults spelled out, so that the stored route equals this one. */
export function renderRoute(parent: KubeObject, spec: Spec): Manifest[] {
  const gateway = spec.expose?.gateway;
  if (!gateway) return [];
  const { name } = parent.metadata;
  const route = manifestOf(HTTP_ROUTES, identityOf(parent), {
    spec: {
      hostnames: [gateway.host, gateway.wildcardHost].filter(Boolean),
      parentRefs: gateway.parentRefs.map((ref) => normalize({ group: GROUP, kind: "Gateway", ...ref })),
      rules: [
        {
          matches: [{ path: { type: "PathPrefix", value: "/" } }],
          backendRefs: [{ group: "", kind: "Service", name, port: httpPort(spec), weight: 1 }],
        },
      ],
    },
  });
  return [route];
}

function wantedRoutes({ object, attachments }: DecoratorRequest): Manifest[] {
  const { spec } = parseSpec(object);
  if (!spec || isDeleting(object)) return restateAll(attachments);
  const open = !spec.external && mayExpose(parseStatus(object), allObjects(attachments).length > 0);
  return open ? renderRoute(object, spec) : [];
}

// It has no finalize hook, and so adds no finalizer that would be stuck once the CRD is gone.
export const httpRoute: DecoratorHook = {
  type: "decorator",
  name: "coder-http-route",
  resources: [CONTROL_PLANE],
  attachments: [HTTP_ROUTES],
  sync: (request) => ({
    attachments: wantedRoutes(request),
    annotations: {
      [ROUTED_ANNOTATION]: allObjects(request.attachments).length > 0 ? request.object.metadata.uid : null,
    },
  }),
};

export function routeResult(parent: KubeObject, now: number): Result {
  const { namespace, name, uid } = parent.metadata;
  if (annotation(parent, ROUTED_ANNOTATION) === uid)
    return ready("RouteCreated", `HTTPRoute ${name} exists.`);
  const before = findCondition(parent, ROUTE_CONDITION);
  if (before?.status !== "False" || now - Date.parse(before.lastTransitionTime) < PATIENCE_MS)
    return reconciling("WaitingForRoute", `Waiting for HTTPRoute ${name}.`);
  return stalled(
    "GatewayAPIUnavailable",
    `HTTPRoute ${name} has not been made. If the Gateway API's CRDs (${HTTP_ROUTES.apiVersion}) are missing, use expose.ingress, ` +
      "or install them and then repeat coder-sync's own install or upgrade command, which adds the controller for routes. " +
      "If the DecoratorController coder-http-route is there, look at this object's events, and for a route of that name. One that a restore left is never adopted, " +
      `so have it made again: kubectl -n ${namespace} delete httproute ${name}`,
  );
}
