// What must hold before anything is sent to Coder or handed to a pod. No check here does any I/O.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { type Access, tokenForNewWork } from "../../src/access/binding.ts";
import { type ControlPlane, exposedURL } from "../../src/access/control-plane.ts";
import { readCredential } from "../../src/access/credential.ts";
import type { OperatorToken } from "../../src/access/operator-token.ts";
import { BAD_URL, originOf } from "../../src/access/origins.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { CREDENTIALS_ACCEPTED, findPlane, HAS_TOKEN } from "../../src/controller/control-plane-ref.ts";
import { type Checked, type Input, pause, type Paused } from "../../src/controller/kind.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import { condition, conditionsFrom, type Result, stalled } from "../../src/kube/conditions.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import type { PodSettings } from "../../src/workload/pod-schema.ts";
import { hasValidTemplate, mainSettings } from "../../src/workload/pod-template.ts";
import { checkServerNames, checkServerSecrets, checkServerStarts } from "../../src/workload/server-checks.ts";
import { checkCoderAtRoot } from "../../src/workload/startup/coder-url.ts";
import { type Login, loginOf, readLogin } from "./bootstrap.ts";
import { PROXY } from "./children.ts";
import { proxyIDIn } from "./proxies.ts";
import type { Spec } from "./schema.ts";
import { givenTokenOf, type KeyRef, parseSpec, registrationOf } from "./spec.ts";

const RESERVED = {
  env: [PROXY.program.urlVariable, PROXY.program.valueVariable],
  flags: ["primary-access-url", "proxy-session-token"],
};

/** Where the proxy's token comes from. */
export type ProxyTokenSource =
  | { type: "given"; secretRef: KeyRef; token: string }
  | { type: "bootstrap"; login: Login; token: string }
  | { type: "control-plane"; operatorToken: OperatorToken };

export interface CheckedProxy extends Checked {
  spec: Spec;
  plane?: ControlPlane;
  /** Where the pods are to send their token. Unknown while the control plane is. */
  primaryURL?: string;
  /** Undefined if a check failed. */
  source?: ProxyTokenSource;
}

/** The checks that need nothing but the spec. The reasons are the Go operator's. */
export function checkSettings(spec: Spec): Result | undefined {
  const { bootstrap, controlPlaneRef, primaryAccessURL } = spec;
  const malformed = (message: string) => stalled("CredentialMalformed", message);
  const reserved = checkReserved(spec, RESERVED);
  if (reserved) return reserved;
  if (!bootstrap && !controlPlaneRef && !spec.proxySessionTokenSecretRef) {
    return malformed(
      "The proxy has no token. Set spec.controlPlaneRef, spec.bootstrap or spec.proxySessionTokenSecretRef.",
    );
  }
  if (bootstrap && !loginOf(spec)) return malformed(`spec.bootstrap.coderURL ${BAD_URL}. Correct it.`);
  const needsURL = primaryAccessURL || !(bootstrap || controlPlaneRef);
  return needsURL && !originOf(primaryAccessURL ?? "")
    ? malformed(`spec.primaryAccessURL ${BAD_URL}. Set it to Coder's URL.`)
    : undefined;
}

/** A dependent reads its control plane's spec unchecked. */
function givenVariables(spec: ControlPlane["spec"]): EnvVar[] {
  const settings = (spec ?? {}) as PodSettings;
  return hasValidTemplate(settings) ? mainSettings(settings).env : (spec?.extraEnv ?? []);
}

/** A token that a control plane's token made goes only to the addresses that the control plane gives for itself. */
function checkPrimaryURL({ metadata, spec, status }: ControlPlane, primaryURL: string): Result | undefined {
  const accessURL = givenVariables(spec).findLast(({ name }) => name === "CODER_ACCESS_URL")?.value;
  const exposed = spec && !spec.external ? exposedURL(spec) : undefined;
  if ([status?.url, accessURL, exposed].some((own) => own && originOf(own) === originOf(primaryURL)))
    return undefined;
  return stalled(
    "CredentialDestinationNotAllowed",
    `spec.primaryAccessURL is not the URL of control plane ${metadata.name}, the host in its spec.expose or the ` +
      "CODER_ACCESS_URL in its spec.extraEnv, so the proxy's token may not be sent there. Correct or remove it.",
  );
}

function checkGeneratedSecret(request: SyncRequest, spec: Spec): Result | undefined {
  return checkSecretName(request, {
    name: registrationOf(request.parent, spec).secretRef.name,
    field: `spec.${spec.bootstrap ? "bootstrap." : ""}generatedTokenSecretName`,
    reason: "TokenSecretNotOwned",
    labels: PROXY.secretLabels(request.parent),
    childTypes: "secret,service,deployment",
  });
}

/** The Secret that the spec names as the way to a token, if it names one. */
function readSource(
  request: Input,
  spec: Spec,
  primaryURL: string,
): { source?: ProxyTokenSource; fault?: Result } {
  const login = loginOf(spec);
  if (login) {
    const { value, fault } = readLogin(request, login, [primaryURL]);
    return fault ? { fault } : { source: { type: "bootstrap", login, token: value } };
  }
  const secretRef = givenTokenOf(spec);
  if (!secretRef) return {};
  const use = { ...secretRef, field: "spec.proxySessionTokenSecretRef", destinations: [primaryURL] };
  const secret = findSecret(request.related, request.parent, secretRef.name);
  const { value, fault } = readCredential(secret, { ...use, form: "token" }, request.access.planes);
  if (fault) return { fault };
  if (request.stored.records.some(({ id, state }) => state === "retired" && id === proxyIDIn(value))) {
    const message = `Secret ${secretRef.name} holds the token of this object's earlier proxy, whose deletion cannot be called off. Give another token, and that deletion goes on.`;
    return { fault: stalled("ProxyBeingDeleted", message) };
  }
  return { source: { type: "given", secretRef, token: value } };
}

function checkPlane(access: Access, plane: ControlPlane): Omit<CheckedProxy, "spec"> {
  const { operatorToken, fault } = tokenForNewWork(access, plane);
  const conditions = [condition("OperatorAccessReady", fault ?? HAS_TOKEN)];
  if (fault) return { conditions, fault };
  // An entitlement that is not known yet is left to Coder's own gate.
  if (plane.status?.workspaceProxyEntitlement !== "not_entitled")
    return { conditions, source: { type: "control-plane", operatorToken } };
  const message = `The Coder of control plane ${plane.metadata.name} is not licensed for workspace proxies. Add a licence to it.`;
  return { conditions, fault: stalled("NotEntitled", message) };
}

export function check(request: Input): CheckedProxy | Paused {
  const { parent, access } = request;
  const { spec, fault: invalid } = parseSpec(parent);
  if (invalid) return pause(invalid);
  const found = spec.controlPlaneRef && findPlane(request);
  const conditions = conditionsFrom({ ControlPlaneReady: found?.result });
  const refuse = (fault: Result) => pause(fault, [...conditions, condition("CredentialsReady", fault)]);
  const unfit = checkSettings(spec) ?? (givenTokenOf(spec) ? undefined : checkGeneratedSecret(request, spec));
  if (unfit) return refuse(unfit);
  const taken = checkServerNames(PROXY, request, spec);
  if (taken) return pause(taken, conditions);
  if (found && !found.plane) return { spec, conditions, fault: found.result };

  const plane = found?.plane;
  const primaryURL = spec.primaryAccessURL || found?.url || loginOf(spec)?.coderURL || "";
  const underPath = checkCoderAtRoot(primaryURL);
  if (underPath) return pause(underPath, conditions);
  const { source, fault } = readSource(request, spec, primaryURL);
  const refused =
    fault ??
    (plane && !source ? checkPrimaryURL(plane, primaryURL) : undefined) ??
    checkServerSecrets(request, spec, primaryURL);
  if (refused) return refuse(refused);
  const callsPlane = originOf(primaryURL) === originOf(plane?.status?.url ?? "");
  const unstartable = checkServerStarts(PROXY, request, spec, callsPlane ? plane : undefined);
  if (unstartable) return pause(unstartable, conditions);

  const rest = plane && !source ? checkPlane(access, plane) : { source, conditions: undefined };
  return {
    ...rest,
    spec,
    plane,
    primaryURL,
    conditions: [
      ...conditions,
      condition("CredentialsReady", CREDENTIALS_ACCEPTED),
      ...(rest.conditions ?? []),
    ],
  };
}
