// What a proxy and a gateway share: pods that listen behind a Service, and have no rights in Kubernetes.
import type { ChildName } from "../controller/child-names.ts";
import { DEPLOYMENTS, SERVICES } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import type { SyncRequest } from "../kube/protocol.ts";
import { type PodContext, renderCoderPods } from "./coder-pods.ts";
import { type Ingress, ingressNames, renderIngress } from "./ingress.ts";
import type { PodSettings, ServiceAccountSettings } from "./pod-schema.ts";
import { type ChildIdentity, renderServiceAccount, type Workload } from "./render.ts";
import { renderService } from "./service.ts";
import { httpPort, servicePorts, type TLSSettings } from "./tls.ts";
import { rightsNames } from "./workspace-rights.ts";

interface ServerSpec extends PodSettings, TLSSettings {
  image?: string;
  replicas?: number;
  serviceAccount?: ServiceAccountSettings;
  expose?: { ingress?: Ingress };
}

export const HEALTH = { httpGet: { path: "/healthz", port: "http" } };

const accountOf = ({ name }: ChildIdentity, { serviceAccount }: ServerSpec) =>
  serviceAccount && (serviceAccount.name || name);

export function serverNames(identity: ChildIdentity, spec: ServerSpec = {}): ChildName[] {
  const serviceAccountName = accountOf(identity, spec);
  return [
    ...[DEPLOYMENTS, SERVICES].map((type) => ({ type, name: identity.name })),
    ...ingressNames(identity.name, spec.expose?.ingress),
    ...(serviceAccountName ? rightsNames(spec, { serviceAccountName }) : []),
  ];
}

export function serviceURL({ name, namespace }: ChildIdentity, spec: ServerSpec): string {
  return `http://${name}.${namespace}.svc:${httpPort(spec)}`;
}

/** The Deployment comes first. `ours.port` is where the container listens for plain HTTP. */
export function renderServer(
  request: SyncRequest,
  identity: ChildIdentity,
  spec: ServerSpec,
  ours: Omit<Workload, "replicas"> & { port: number },
  context: PodContext,
): [Manifest, ...Manifest[]] {
  const account = accountOf(identity, spec);
  const ports = servicePorts(spec, ours.port);
  const workload = {
    replicas: spec.replicas ?? 1,
    strategy: ours.strategy,
    annotations: ours.annotations,
    container: {
      // The image's own entrypoint would start a Coder server.
      command: ["/opt/coder"],
      ...ours.container,
      ports: ports.map(({ name, targetPort }) => ({
        name,
        containerPort: Number(targetPort),
        protocol: "TCP",
      })),
      livenessProbe: { ...HEALTH, timeoutSeconds: 5, failureThreshold: 6 },
    },
    pod: {
      automountServiceAccountToken: false,
      ...ours.pod,
      serviceAccountName: account,
      // The API server copies the name to this older field, and back from it if we removed only the newer one.
      serviceAccount: account,
    },
  };
  return [
    renderCoderPods(request, identity, spec, workload, context),
    renderService(identity, spec.service, ports),
    ...renderIngress(identity, spec.expose?.ingress, httpPort(spec)),
    ...(account ? renderServiceAccount({ ...identity, name: account }, spec.serviceAccount) : []),
  ];
}
