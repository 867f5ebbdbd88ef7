// A control plane as its dependents see it.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { findCondition, type Result, stalled } from "../kube/conditions.ts";
import { CONTROL_PLANE, SECRETS } from "../kube/kinds.ts";
import { fitName } from "../kube/names.ts";
import type { KubeObject } from "../kube/objects.ts";
import { type Groups, objectsOf, type RelatedRule } from "../kube/protocol.ts";
import type { SeededProvider } from "../workload/startup/seeded-providers.ts";
import type { TenantEntry } from "./tenants.ts";

export const TOKEN_LABEL = "coder.com/operator-token";

type Ref = { name?: string; key?: string };

export type ControlPlane = KubeObject & {
  spec?: {
    image?: string;
    external?: { url?: string; tokenSecretRef?: Ref; headersSecretRef?: Ref };
    allowImports?: boolean;
    tenants?: TenantEntry[];
    tenantRevocationLimit?: string;
    operatorAccess?: { generatedTokenSecretName?: string; tokenSecretRef?: Ref };
    licenseSecretRef?: Ref;
    database?: { connectionSecretRef?: Ref };
    extraArgs?: string[];
    extraEnv?: EnvVar[];
    envFrom?: { secretRef?: Ref }[];
    imagePullSecrets?: Ref[];
    tls?: { secretNames?: string[] };
    certs?: { secrets?: Ref[] };
    expose?: {
      ingress?: { host?: string; tls?: { secretName?: string; wildcardSecretName?: string } };
      gateway?: { host?: string };
    };
    volumes?: object[];
    aiGateway?: { allowKeys?: boolean };
    mcpServers?: { organizations?: string[]; allowForceOn?: boolean };
  };
  status?: {
    observedGeneration?: number;
    seededProviders?: SeededProvider[];
    url?: string;
    deploymentID?: string;
    coderVersion?: string;
    operatorAccessReady?: boolean;
    operatorTokenSecretRef?: Ref;
    externalProvisionerDaemonsEntitlement?: string;
    workspaceProxyEntitlement?: string;
    /** The ConfigMap or Secret with the CA that pods need to trust `url`. */
    caBundle?: { kind?: string; name: string; key: string; checksum: string };
    /** The Secret with the headers that pods need to pass a gateway at `url`. */
    headers?: { name: string; key: string; version: string };
    /** The Secrets with further CAs that pods in its namespace inherit. */
    companyCAs?: { name: string; key: string; checksum: string }[];
  };
};

/** The control planes and their token Secrets, of one namespace or of all. */
export function controlPlaneRules(namespace: string | undefined): RelatedRule[] {
  return [
    { ...CONTROL_PLANE, namespace },
    { ...SECRETS, namespace, labelSelector: { matchLabels: { [TOKEN_LABEL]: "true" } } },
  ];
}

export function controlPlanesIn(related: Groups, namespace: string | undefined): ControlPlane[] {
  const planes = objectsOf(related, CONTROL_PLANE) as ControlPlane[];
  return planes.filter(({ metadata }) => metadata.namespace === namespace);
}

export function tokenSecretName(plane: ControlPlane): string {
  const configured = plane.spec?.operatorAccess?.generatedTokenSecretName;
  return configured || fitName(plane.metadata.name, { suffix: "-operator-token" });
}

/** Where users reach a managed Coder. A Gateway's listeners are not visible from here, and most serve HTTPS. */
export function exposedURL({ expose }: NonNullable<ControlPlane["spec"]>): string | undefined {
  const { ingress, gateway } = expose ?? {};
  if (ingress?.host) return `${ingress.tls?.secretName ? "https" : "http"}://${ingress.host}`;
  return gateway?.host ? `https://${gateway.host}` : undefined;
}

/** A control plane's condition on whether its certificate has the name in `status.url`. */
export const SERVICE_CERTIFICATE = "ServiceCertificateValid";

/** Why pods that call the control plane's `status.url` would refuse its certificate. */
export function checkPodsCanVerify(plane: ControlPlane): Result | undefined {
  const { status, reason = "", message = "" } = findCondition(plane, SERVICE_CERTIFICATE) ?? {};
  return status === "False" ? stalled(reason, message) : undefined;
}
