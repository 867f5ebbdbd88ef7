// A control plane's token Secret holds both the token and where it may go, so that one write changes both.
import { CONTROL_PLANE } from "../kube/kinds.ts";
import { annotation, controllerOf, isDeleting, type Secret, secretText } from "../kube/objects.ts";
import { TOKEN_LABEL } from "./control-plane.ts";
import { type GatewayHeaders, storedHeaders } from "./gateway-headers.ts";
import { originOf } from "./origins.ts";
import { storedCA } from "./stored-ca.ts";

export const TOKEN_KEY = "token";
const ORIGINS_ANNOTATION = "coder.com/token-origins";
const URL_ANNOTATION = "coder.com/url";
const API_URL_ANNOTATION = "coder.com/api-url";
const DEPLOYMENT_ANNOTATION = "coder.com/deployment-id";
const SERVER_NAME_ANNOTATION = "coder.com/tls-server-name";

/** Where a token was seen to work. */
export interface Binding {
  /** The control plane's `status.url`: what records name, and what pods dial. */
  url: string;
  /** What we call. In a token Secret that release 0.1.0 wrote, it may be a managed Coder's plain port. */
  apiURL: string;
  deploymentID: string;
  serverName?: string;
}

export interface OperatorToken extends Binding {
  controlPlaneName: string;
  controlPlaneUID: string;
  /** Set if it is used for an object in another namespace. */
  controlPlaneNamespace?: string;
  secretName: string;
  token: string;
  caBundle: string | undefined;
  headers?: GatewayHeaders;
  /** Empty once the token's owner has withdrawn consent. */
  origins: readonly string[];
  deleting: boolean;
}

export function bindingAnnotations(binding: Binding): Record<string, string> {
  const { url, apiURL, deploymentID, serverName } = binding;
  return {
    [ORIGINS_ANNOTATION]: [...new Set([originOf(url), originOf(apiURL)])].join(","),
    [URL_ANNOTATION]: url,
    [API_URL_ANNOTATION]: apiURL,
    [DEPLOYMENT_ANNOTATION]: deploymentID,
    ...(serverName && { [SERVER_NAME_ANNOTATION]: serverName }),
  };
}

/** Laid over a token Secret's annotations, this lets the token go nowhere. */
export const WITHDRAWN = { [ORIGINS_ANNOTATION]: "none" };

export function readOperatorToken(secret: Secret | undefined): OperatorToken | undefined {
  if (secret?.metadata.labels?.[TOKEN_LABEL] !== "true") return undefined;
  const owner = controllerOf(secret);
  const token = secretText(secret, TOKEN_KEY);
  const url = annotation(secret, URL_ANNOTATION);
  const deploymentID = annotation(secret, DEPLOYMENT_ANNOTATION);
  const origins = annotation(secret, ORIGINS_ANNOTATION)?.split(",") ?? [];
  if (owner?.kind !== CONTROL_PLANE.kind || !token || !url || !deploymentID) return undefined;
  return {
    controlPlaneName: owner.name,
    controlPlaneUID: owner.uid,
    secretName: secret.metadata.name,
    token,
    url,
    apiURL: annotation(secret, API_URL_ANNOTATION) ?? url,
    deploymentID,
    serverName: annotation(secret, SERVER_NAME_ANNOTATION),
    // A request carries every token of its namespace, and only the bundle in use is worth unpacking.
    get caBundle() {
      return storedCA(secret);
    },
    headers: storedHeaders(secret, url),
    origins: origins.filter((origin) => origin !== "none"),
    deleting: isDeleting(secret),
  };
}

export function mayGoTo(operatorToken: OperatorToken, url: string): boolean {
  return operatorToken.origins.includes(originOf(url) ?? "");
}
