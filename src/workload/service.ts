// The Service of a kind whose pods listen.
import { isIP } from "node:net";
import { type Static, type TObject, Type } from "@sinclair/typebox";
import type { ServicePort } from "kubernetes-types/core/v1.js";
import { SERVICES } from "../kube/kinds.ts";
import { type Manifest, manifestOf } from "../kube/objects.ts";
import { count, list, oneOf, optional, text, textMap } from "../kube/schema.ts";
import { normalize } from "./normalize.ts";
import type { ChildIdentity } from "./render.ts";

const DEFAULT_TYPE = "ClusterIP";
const DEFAULT_PORT = 80;

const nodePort = (port: string) =>
  optional(count(`The node port of ${port}. By default Kubernetes chooses one.`, { maximum: 65_535 }));

export const serviceFields = {
  type: optional(
    oneOf([DEFAULT_TYPE, "NodePort", "LoadBalancer"], "The Service's type.", { default: DEFAULT_TYPE }),
  ),
  port: optional(count("The Service's port.", { maximum: 65_535, default: DEFAULT_PORT })),
  annotations: optional(textMap("Annotations for the Service.")),
  nodePort: nodePort("the plain HTTP port"),
  externalTrafficPolicy: optional(
    oneOf(["Cluster", "Local"], "`Local` keeps the addresses of clients outside."),
  ),
  loadBalancerClass: optional(text("The kind of load balancer. Kubernetes does not let it change.")),
  loadBalancerIP: optional(text("The address to ask the load balancer for.")),
  loadBalancerSourceRanges: optional(
    list("The address ranges that the load balancer lets in.", Type.String()),
  ),
  sessionAffinity: optional(oneOf(["None", "ClientIP"], "`ClientIP` sends each client to one pod.")),
  ipFamilyPolicy: optional(
    oneOf(
      ["SingleStack", "PreferDualStack", "RequireDualStack"],
      "Whether it has an address of both IP families.",
    ),
  ),
};

/** For a kind that can end TLS itself. */
export const tlsServiceFields = { ...serviceFields, httpsNodePort: nodePort("the TLS port") };
export type ServiceSettings = Static<TObject<typeof tlsServiceFields>>;

/** Zero means the default, as it does for the Go operator. */
export function servicePort(settings: ServiceSettings | undefined): number {
  return settings?.port || DEFAULT_PORT;
}

function isRange(range: string): boolean {
  const [, address = "", bits] = /^(.*)\/(\d{1,3})$/.exec(range.trim()) ?? [];
  return isIP(address) > 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

/** As `field: complaint`. */
export function checkService(settings: ServiceSettings = {}, hasTLS = false): string | undefined {
  const { type = DEFAULT_TYPE, loadBalancerIP, loadBalancerSourceRanges = [], httpsNodePort } = settings;
  const given = Object.keys(normalize(settings)).filter((field) => settings[field as keyof ServiceSettings]);
  const forBalancer = type !== "LoadBalancer" && given.find((field) => field.startsWith("loadBalancer"));
  const forNodes = type === DEFAULT_TYPE && given.find((field) => /nodePort|externalTraffic/i.test(field));
  const rules: [broken: unknown, complaint: string][] = [
    [forBalancer, `${forBalancer}: needs type LoadBalancer`],
    [forNodes, `${forNodes}: needs type NodePort or LoadBalancer`],
    [httpsNodePort && !hasTLS, "httpsNodePort: needs spec.tls"],
    [httpsNodePort && httpsNodePort === settings.nodePort, "httpsNodePort: must differ from nodePort"],
    [loadBalancerIP && !isIP(loadBalancerIP), "loadBalancerIP: must be an IP address"],
    [
      !loadBalancerSourceRanges.every(isRange),
      "loadBalancerSourceRanges: must be ranges such as 192.0.2.0/24",
    ],
  ];
  const complaint = rules.find(([broken]) => broken)?.[1];
  return complaint && `spec.service.${complaint}`;
}

/** The settings of a Service that nothing outside the cluster is to reach yet. */
export function internalOnly({
  port,
  annotations,
  sessionAffinity,
  ipFamilyPolicy,
}: ServiceSettings = {}): ServiceSettings {
  return { port, annotations, sessionAffinity, ipFamilyPolicy };
}

/** The identity's labels are the selector. */
export function renderService(
  identity: ChildIdentity,
  settings: ServiceSettings | undefined,
  ports: readonly ServicePort[],
): Manifest {
  const {
    type = DEFAULT_TYPE,
    port: _port,
    annotations,
    nodePort,
    httpsNodePort,
    ...passedOn
  } = settings ?? {};
  const withNodePort = (port: ServicePort) => ({
    ...port,
    protocol: "TCP",
    nodePort: (port.name === "https" ? httpsNodePort : nodePort) || undefined,
  });
  const spec = { type, selector: identity.labels, ports: ports.map(withNodePort), ...passedOn };
  return normalize(manifestOf(SERVICES, { ...identity, annotations }, { spec }));
}
