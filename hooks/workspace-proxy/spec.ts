// The spec's defaults, and the rules that its schema cannot state.
import { BAD_URL, canonicalURL, originOf } from "../../src/access/origins.ts";
import { fitName } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { MARK_LABEL_PREFIX } from "../../src/ledger/evidence.ts";
import type { SecretRef } from "../../src/ledger/record.ts";
import { PROBES } from "../../src/workload/pod-checks.ts";
import { checkServerSpec } from "../../src/workload/server-checks.ts";
import { isWildcardHost, WILDCARD_RULE } from "../../src/workload/startup/checks.ts";
import { Spec, Status } from "./schema.ts";

export const CONTAINER = "workspace-proxy";
export const PORT = 3001;
const TOKEN_KEY = "token";
const UUID_LIKE = /^([0-9a-f]-?){32}$/i;

export type KeyRef = Required<SecretRef>;

export function withDefaultKey({ name, key }: SecretRef): KeyRef {
  return { name, key: key || TOKEN_KEY };
}

/** Undefined if the token is to be made. */
export function givenTokenOf({ bootstrap, proxySessionTokenSecretRef: ref }: Spec): KeyRef | undefined {
  return ref && !bootstrap ? withDefaultKey(ref) : undefined;
}

export interface Registration {
  name: string;
  displayName: string | undefined;
  icon: string | undefined;
  secretRef: KeyRef;
  retains: boolean;
}

export function registrationOf({ metadata }: KubeObject, spec: Spec): Registration {
  const field = (name: "proxyName" | "displayName" | "icon" | "generatedTokenSecretName") =>
    spec.bootstrap?.[name] || spec[name] || undefined;
  const secretName =
    field("generatedTokenSecretName") ?? fitName(metadata.name, { suffix: "-proxy-token", limit: 253 });
  return {
    name: field("proxyName") ?? metadata.name,
    displayName: field("displayName"),
    icon: field("icon"),
    secretRef: { name: secretName, key: TOKEN_KEY },
    retains: spec.deletionPolicy === "Retain",
  };
}

function checkRegistration({ name, displayName }: Registration): string | undefined {
  if (/^(primary|me)$/i.test(name) || UUID_LIKE.test(name))
    return "proxyName: Coder reserves `primary`, `me` and names that look like a UUID";
  return displayName?.startsWith(MARK_LABEL_PREFIX)
    ? `displayName: must not begin with ${MARK_LABEL_PREFIX}`
    : undefined;
}

export const parseSpec = specParser(Spec, (spec, object) => {
  const { accessURL, bootstrap } = spec;
  const badPods = checkServerSpec(spec, CONTAINER, PROBES);
  if (badPods) return badPods;
  if (bootstrap && spec.controlPlaneRef)
    return "spec.bootstrap: cannot be used together with spec.controlPlaneRef";
  if (accessURL && !originOf(accessURL)) return `spec.accessURL: ${BAD_URL}`;
  if (accessURL && canonicalURL(accessURL) !== originOf(accessURL))
    return "spec.accessURL: must have no path";
  if (spec.wildcardAccessURL && !isWildcardHost(spec.wildcardAccessURL))
    return `spec.wildcardAccessURL: ${WILDCARD_RULE}`;
  const wildcardHost = spec.expose?.ingress?.wildcardHost;
  if (wildcardHost && !isWildcardHost(wildcardHost))
    return `spec.expose.ingress.wildcardHost: ${WILDCARD_RULE}`;
  const fault = givenTokenOf(spec) ? undefined : checkRegistration(registrationOf(object, spec));
  return fault && `spec.${bootstrap ? "bootstrap." : ""}${fault}`;
});

export const parseStatus = statusParser(Status);
