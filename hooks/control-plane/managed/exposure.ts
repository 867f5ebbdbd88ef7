// The Service and the Ingress.
import { checkChildNames, type ChildName } from "../../../src/controller/child-names.ts";
import { ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { INGRESSES, SERVICES } from "../../../src/kube/kinds.ts";
import { type KubeObject, type Manifest, manifestOf } from "../../../src/kube/objects.ts";
import { findBeside, type SyncRequest } from "../../../src/kube/protocol.ts";
import { normalize } from "../../../src/workload/normalize.ts";
import { childIdentity } from "../../../src/workload/render.ts";
import { renderService } from "../../../src/workload/service.ts";
import type { Spec } from "../schema.ts";
import { labelsOf } from "../spec.ts";
import { type Claim, type Database, mayExpose } from "./claim.ts";
import { HTTP_LISTENER, HTTPS_LISTENER } from "./container.ts";
import { hasTLS, httpPort, HTTPS_PORT } from "./endpoint.ts";

type IngressSettings = NonNullable<NonNullable<Spec["expose"]>["ingress"]>;

export function findService({ parent, children }: SyncRequest) {
  return findBeside(children, SERVICES, parent, parent.metadata.name);
}

function hasIngress({ parent, children }: SyncRequest): boolean {
  return findBeside(children, INGRESSES, parent, parent.metadata.name) !== undefined;
}

export function ingressNames({ metadata: { name } }: KubeObject, spec: Spec): ChildName[] {
  return spec.expose?.ingress ? [{ type: INGRESSES, name }] : [];
}

function isPublic(service: { type?: string } | undefined): boolean {
  return (service?.type ?? "ClusterIP") !== "ClusterIP";
}

function renderIngress(parent: KubeObject, settings: IngressSettings, port: number): Manifest {
  const { name } = parent.metadata;
  const { host, wildcardHost, tls } = settings;
  const hosts = [
    { host, secretName: tls?.secretName },
    { host: wildcardHost, secretName: tls?.wildcardSecretName },
  ].filter((each): each is typeof each & { host: string } => Boolean(each.host));
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: port } } } }];
  const metadata = { ...childIdentity(parent, name, labelsOf(parent)), annotations: settings.annotations };
  const ingress = manifestOf(INGRESSES, metadata, {
    spec: {
      ingressClassName: settings.className,
      rules: hosts.map((each) => ({ host: each.host, http: { paths } })),
      tls: hosts.flatMap(({ secretName, ...each }) => (secretName ? { hosts: [each.host], secretName } : [])),
    },
  });
  return normalize(ingress);
}

export function renderExposure(request: SyncRequest, spec: Spec, claim: Claim): Manifest[] {
  const { parent } = request;
  const ports = [
    { name: "http", port: httpPort(spec), targetPort: HTTP_LISTENER },
    ...(hasTLS(spec) ? [{ name: "https", port: HTTPS_PORT, targetPort: HTTPS_LISTENER }] : []),
  ];
  const open = mayExpose(claim, isPublic(findService(request)?.spec));
  const settings = open ? spec.service : { ...spec.service, type: undefined };
  const ingress = mayExpose(claim, hasIngress(request)) && spec.expose?.ingress;
  return [
    renderService(childIdentity(parent, parent.metadata.name, labelsOf(parent)), settings, ports),
    ...(ingress ? [renderIngress(parent, ingress, httpPort(spec))] : []),
  ];
}

/** Undefined if the spec asks for no way in. */
export function exposureResult(
  request: SyncRequest,
  spec: Spec,
  { claimed }: Claim,
  database: Database,
): Result | undefined {
  const { ingress, gateway } = spec.expose ?? {};
  if (!ingress && !gateway && !isPublic(spec.service)) return undefined;
  if (database.ephemeral)
    return stalled(
      "DatabaseNotPersistent",
      "Coder is not exposed: its next pod may start without users, and a stranger could become its owner. " +
        "Set spec.database, or keep the data on a PersistentVolumeClaim.",
    );
  const taken = checkChildNames(request, ingressNames(request.parent, spec), labelsOf(request.parent));
  if (taken) return taken;
  if (!claimed) {
    const message = "Nothing new leads to Coder until all its pods are on a database that has a user.";
    return reconciling("WaitingForFirstUser", message);
  }
  if (ingress && !hasIngress(request)) {
    const hint = "If this lasts, look at this object's events.";
    return reconciling("WaitingForIngress", `Waiting for Ingress ${request.parent.metadata.name}. ${hint}`);
  }
  return ready("FirstUserExists", "Coder has a user, so it may be reached from outside.");
}
