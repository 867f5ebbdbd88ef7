// The checks and the response of a control plane that runs Coder itself.
import { SERVICE_CERTIFICATE } from "../../../src/access/control-plane.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { Checked, Input, Reconciler, Rendered, SyncState } from "../../../src/controller/kind.ts";
import { summarize } from "../../../src/controller/readiness.ts";
import {
  condition,
  type Condition,
  conditionsFrom,
  ready,
  reconciling,
  type Result,
} from "../../../src/kube/conditions.ts";
import { anyPodReady, podStatus } from "../../../src/workload/deployment.ts";
import { checkInputs } from "../../../src/workload/pod-inputs.ts";
import { seededProviders } from "../../../src/workload/startup/seeded-providers.ts";
import { hasTLS } from "../../../src/workload/tls.ts";
import { workspaceConditions } from "../../../src/workload/workspace-access.ts";
import { checkExtraRules, exposureConditions } from "../../../src/workload/workspace-rights.ts";
import type { ApiToken } from "../api.ts";
import { knownLicense, licenseConditions, PROBE_EVERY_MS } from "../probe.ts";
import type { Spec, Status } from "../schema.ts";
import { parseStatus } from "../spec.ts";
import { checkAccess, restateTokenSecrets } from "./access.ts";
import { renderBudget } from "./availability.ts";
import { companyCAs } from "./company-cas.ts";
import { coderSettings, podInputs } from "./container.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { exposureResult, findService, nextClaim, renderExposure } from "./exposure.ts";
import { hasNewLicense, licenseResult } from "./license.ts";
import { type Contact, type Findings, makeContact, NO_ACCESS, operate } from "./operate.ts";
import { keepOwnerSecret } from "./owner.ts";
import { planPods, type PodPlan } from "./pods.ts";
import { isRevocable } from "./revoke.ts";
import { renderRights, workspaceAccessOf } from "./rights.ts";
import { ROUTE_CONDITION, routeResult } from "./route.ts";
import { checkDatabase, isOnVolume } from "./storage.ts";
import { checkServiceCertificate, type Trust, trustIn } from "./trust.ts";

const SOON_MS = 5000;
const NEEDS_POD_TO_REVOKE = reconciling(
  "RevokingToken",
  "The operator token is not revoked until Coder runs. Raise spec.replicas.",
);

export interface CheckedPlane extends Checked {
  spec: Spec;
  pods: PodPlan;
  trust: Trust;
  endpoint: Endpoint;
  /** Why no token may be used or made. */
  accessFault: Result | undefined;
  /** Set while our Service is missing. Nothing is sent to a Service that is not ours. */
  unserved: Result | undefined;
  /** The status fields to keep unless Coder gives newer values. */
  known: Status;
}

export type ManagedState = SyncState<CheckedPlane, Contact, ApiToken>;

/** The Go operator's hashes have no key, so they are dropped. */
function knownFacts({ conditions: _conditions, observedGeneration: _generation, ...facts }: Status): Status {
  const hash = facts.licenseLastAppliedHash;
  return {
    ...facts,
    ...knownLicense(facts),
    operatorTokenDatabaseHash: undefined,
    licenseLastAppliedHash: hash?.includes(":") ? hash : undefined,
  } as Status;
}

function check(input: Input, spec: Spec): CheckedPlane {
  const { parent, context } = input;
  const pods = planPods(input, spec, context.marks);
  const trust = trustIn(input, spec, !pods.rollout);
  const endpoint = endpointOf(input, spec, trust);
  const { fault: accessFault, conditions } = checkAccess(input, spec, endpoint);
  const waiting = `Waiting for Service ${parent.metadata.name}. If this lasts, look at this object's events.`;
  const unserved = findService(input) ? undefined : reconciling("WaitingForService", waiting);
  const known = {
    ...knownFacts(parseStatus(parent)),
    ...((accessFault || trust.fault || spec.operatorAccess?.disabled) && NO_ACCESS),
  };
  return {
    spec,
    pods,
    trust,
    endpoint,
    accessFault,
    unserved,
    known,
    conditions,
    isBehind: hasNewLicense(input, spec),
  };
}

function tlsCondition(trustFault: Result | undefined, reach: Result | undefined): Condition {
  const type = "OperatorTLSReady";
  const fault = trustFault ?? (reach?.reason === "CertificateNotVerified" ? reach : undefined);
  if (fault) return condition(type, fault);
  return reach?.state === "Ready"
    ? condition(type, ready("Verified", "Coder's certificate is trusted."))
    : { type, status: "Unknown", reason: "Pending", message: "Coder has not answered over TLS." };
}

const NO_LICENSE: Condition = {
  type: "LicenseApplied",
  status: "Unknown",
  reason: "Pending",
  message: "The spec names no licence.",
};

function render({ input, checked, ownership: contact, owned }: ManagedState, findings: Findings): Rendered {
  const { parent } = input;
  const { now, policy } = input.context;
  const { spec, pods, trust, endpoint } = checked;
  const { reach, firstUser, plan } = contact;
  const { facts, access } = findings;
  const hasFailed = [reach, firstUser?.result, access?.result].some((each) => each?.unanswered);
  const license = findings.license ?? licenseResult(input, spec, hasFailed);
  const before = parseStatus(parent);
  const { deployment } = pods;
  const claim = nextClaim(before, firstUser?.exists, pods.database, deployment);
  const database = checkDatabase(input, spec);
  const inputs = checkInputs(input, podInputs(spec));
  const exposed = exposureResult(input, spec, claim, pods.database);
  const route = spec.expose?.gateway && claim.claimed ? routeResult(parent, now) : undefined;
  const workspaceAccess = workspaceAccessOf(parent, spec, policy);
  const faults = [
    checkExtraRules(spec.rbac, policy),
    database,
    trust.fault,
    checked.accessFault,
    inputs,
    pods.fault,
    pods.rollout,
  ];
  const unrevoked =
    spec.operatorAccess?.disabled &&
    owned.ledger.records.some((each) => isRevocable(each, facts.deploymentID))
      ? NEEDS_POD_TO_REVOKE
      : undefined;
  const running = [checked.unserved, reach, firstUser?.result, access?.result, license, exposed, route];
  const results: Rendered["results"] =
    spec.replicas === 0
      ? [...faults, unrevoked, ready("ScaledToZero", "No pod is wanted.")]
      : [...faults, ...running, ready("Running", "Coder is running.")];
  const isDisabled = access?.result.reason === "OperatorAccessDisabled";
  return {
    children: [
      ...keepOwnerSecret(input, firstUser?.secret, isOnVolume(pods.storage) && !pods.paused),
      ...(access?.secrets ?? restateTokenSecrets(input, spec, endpoint)),
      ...renderRights(input, spec, policy, pods.paused),
      ...pods.children,
      ...renderBudget(input, spec),
      ...renderExposure(input, spec, claim),
    ],
    status: {
      ...facts,
      ...podStatus(deployment),
      url: endpoint.url,
      caBundle: trust.published ?? (trust.caBundle || trust.fault ? before.caBundle : undefined),
      companyCAs: companyCAs(input, spec, before),
      claimed: claim.claimed,
      claimedDatabase: claim.claimedDatabase,
      signIn: plan?.signIn ? plan.signIn() : before.signIn,
      workspaceAccess,
      seededProviders: seededProviders(coderSettings(input, spec)),
    },
    conditions: [
      ...conditionsFrom({
        DeploymentReady: anyPodReady(deployment),
        DatabaseSecretResolved: database,
        InputsResolved: inputs,
        [SERVICE_CERTIFICATE]: checkServiceCertificate(input, spec),
        CoderReachable: reach,
        FirstUserReady: firstUser?.result,
        // Disabled access keeps nothing from being ready, but its condition must not say that there is access.
        OperatorAccessReady: access && isDisabled ? { ...access.result, state: "Stalled" } : access?.result,
        TokenRenewed: access?.renewal,
        LicenseApplied: license,
        Exposed: exposed,
        [ROUTE_CONDITION]: route,
      }),
      ...(hasTLS(spec) ? [tlsCondition(trust.fault, reach)] : []),
      ...(findings.conditions ?? []),
      ...(license ? [] : [NO_LICENSE]),
      ...licenseConditions(facts),
      ...workspaceConditions(input, workspaceAccess),
      ...exposureConditions(parent, spec.rbac),
    ],
    results,
    requeueAfterMs: [
      reach && summarize(results).state === "Reconciling" ? SOON_MS : PROBE_EVERY_MS,
      ...(access?.requeueAfterMs ?? []),
    ],
  };
}

export function managedReconciler(
  spec: Spec,
  dependents: readonly ExternalResource[],
): Reconciler<CheckedPlane, Contact, Findings, ApiToken> {
  return {
    check: (input) => check(input, spec),
    resolve(input, checked) {
      const isUp = checked.pods.deployment?.status?.readyReplicas;
      return isUp && !checked.unserved && !checked.trust.fault ? makeContact(input, checked, dependents) : {};
    },
    converge: (state) => operate(state, dependents),
    render,
  };
}
