import { SERVICE_CERTIFICATE } from "../../../src/access/control-plane.ts";
import {
  conclude,
  firstUnready,
  ready,
  reconciling,
  type Report,
  report,
  type Verdict,
} from "../../../src/kube/conditions.ts";
import { anyPodReady, findDeployment, podStatus } from "../../../src/kube/deployment.ts";
import { checkInputs } from "../../../src/kube/pod-inputs.ts";
import { resyncAfter, type SyncRequest, type SyncResponse } from "../../../src/kube/protocol.ts";
import { keptReports } from "../../../src/owner/reports.ts";
import { workspaceReports } from "../../../src/owner/workspace-access.ts";
import { checkExtraRules, exposureReports } from "../../../src/owner/workspace-rights.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import { seededProviders } from "../../../src/startup/seeded-providers.ts";
import { Settings } from "../../../src/startup/settings.ts";
import { PROBE_EVERY_MS } from "../external.ts";
import { licenseFacts, licenseReports } from "../judge.ts";
import type { Spec } from "../schema.ts";
import { parseStatus } from "../spec.ts";
import { checkAccess, pendingRevocation, standingSecrets } from "./access.ts";
import { nextClaim } from "./claim.ts";
import { endpointOf, hasTLS } from "./endpoint.ts";
import { checkDatabase } from "./database.ts";
import { exposureVerdict, findService, renderExposure } from "./exposure.ts";
import { podInputs } from "./inputs.ts";
import { applyLicense } from "./license.ts";
import { operate, type Operation, operationReports } from "./operate.ts";
import { keepOwnerSecret } from "./owner.ts";
import { planPods, type PodPlan } from "./pods.ts";
import { renderRights, workspaceAccessOf } from "./rights.ts";
import { ROUTE_CONDITION, routeVerdict } from "./route.ts";
import { fenced, knownFacts, NO_ACCESS } from "./status.ts";
import { isOnVolume } from "./storage.ts";
import { adapter, readLedger } from "./token-adapter.ts";
import { checkServiceCertificate, trustIn } from "./trust.ts";

const SOON_MS = 5000;

function planContact(request: SyncRequest, spec: Spec, pods: PodPlan) {
  const trust = trustIn(request, spec, !pods.rollout);
  const endpoint = endpointOf(request.parent, spec, trust);
  const { name } = request.parent.metadata;
  // Nothing is sent to a Service that is not ours.
  const unserved = findService(request)
    ? undefined
    : reconciling(
        "WaitingForService",
        `Waiting for Service ${name}. If this lasts, look at this object's events.`,
      );
  return { trust, endpoint, unserved, ...checkAccess(request, spec, endpoint) };
}

/** Our own Service leads straight to Coder, so the advice to give another URL would not help. */
function withManagedAdvice(operation: Operation): Operation {
  const { reach } = operation;
  if (reach?.reason !== "NotCoder") return operation;
  const cause =
    "If it redirects, turn off CODER_REDIRECT_TO_ACCESS_URL, or redirectToAccessURL in its configuration file.";
  return {
    ...operation,
    reach: { ...reach, message: reach.message.replace(/Give Coder's own URL.*/, cause) },
  };
}

function tlsReport(caFault: Verdict | undefined, reach: Verdict | undefined): Report {
  const type = "OperatorTLSReady";
  const fault = caFault ?? (reach?.reason === "CertificateNotVerified" ? reach : undefined);
  if (fault) return report(type, fault);
  return reach?.state === "Ready"
    ? report(type, ready("Verified", "Coder's certificate is trusted."))
    : { type, status: "Unknown", reason: "Pending", message: "Coder has not answered over TLS." };
}

/** What a person must put right comes before what is merely under way. */
function summarize(spec: Spec, verdicts: (Verdict | undefined)[]): Verdict {
  return (
    verdicts.find((verdict) => verdict?.state === "Stalled") ??
    firstUnready(...verdicts) ??
    (spec.replicas === 0 ? ready("ScaledToZero", "No pod is wanted.") : ready("Running", "Coder is running."))
  );
}

function reportsOf(verdicts: Record<string, Verdict | undefined>): Report[] {
  return Object.entries(verdicts).flatMap(([type, verdict]) => (verdict ? report(type, verdict) : []));
}

const NO_LICENSE: Report = {
  type: "LicenseApplied",
  status: "Unknown",
  reason: "Pending",
  message: "The spec names no licence.",
};

export async function syncManaged(
  request: SyncRequest,
  spec: Spec,
  context: HookContext,
): Promise<SyncResponse> {
  const { parent, children } = request;
  const { now, policy } = context;
  const observed = parseStatus(parent);
  const deployment = findDeployment(children, parent, parent.metadata.name);
  const pods = planPods(request, spec, context.marks);
  const { trust, endpoint, unserved, fault, reports: accessReports } = planContact(request, spec, pods);

  const known = {
    ...knownFacts(observed),
    ...licenseFacts(undefined, observed, now),
    ...((fault || trust.fault || spec.operatorAccess?.disabled) && NO_ACCESS),
  };
  const mayCall = deployment?.status?.readyReplicas && !unserved && !trust.fault;
  const operation: Operation = mayCall
    ? withManagedAdvice(await operate({ request, context, endpoint }, spec, known, fault))
    : { facts: known };
  const { reach, firstUser, access } = operation;
  const license = (operation.licensing ?? (await applyLicense(request, spec, undefined, context)))?.verdict;

  const claim = nextClaim(observed, firstUser?.exists, pods.database, deployment);
  const database = checkDatabase(request, spec);
  const inputs = checkInputs(request, podInputs(spec));
  const exposed = exposureVerdict(request, spec, claim, pods.database);
  const route = spec.expose?.gateway && claim.claimed ? routeVerdict(parent, now) : undefined;
  const running = [
    pods.rollout,
    unserved,
    reach,
    firstUser?.verdict,
    access?.verdict,
    license,
    exposed,
    route,
  ];
  const ledger = access?.tokens?.ledger ?? readLedger(parent);
  const idle = [pods.rollout, pendingRevocation(spec, ledger, operation.facts.deploymentID)];
  const faults = [checkExtraRules(spec.rbac, policy), database, trust.fault, fault, inputs, pods.fault];
  const verdict = summarize(spec, [...faults, ...(spec.replicas === 0 ? idle : running)]);

  const workspaceAccess = workspaceAccessOf(parent, spec, policy);
  const reports = [
    ...reportsOf({
      DeploymentReady: anyPodReady(deployment),
      DatabaseSecretResolved: database,
      InputsResolved: inputs,
      [SERVICE_CERTIFICATE]: checkServiceCertificate(request, spec),
    }),
    ...accessReports,
    ...(hasTLS(spec) ? [tlsReport(trust.fault, reach)] : []),
    ...operationReports(operation),
    ...reportsOf({ LicenseApplied: license, Exposed: exposed, [ROUTE_CONDITION]: route }),
    ...(license ? [] : [NO_LICENSE]),
    ...licenseReports(operation.facts),
    ...workspaceReports(request, workspaceAccess),
    ...exposureReports(parent, spec.rbac),
    ...keptReports(parent, adapter.noun, ledger.records),
  ];
  const facts = {
    ...operation.facts,
    ...podStatus(deployment),
    url: endpoint.url,
    caBundle: trust.published ?? (trust.caBundle || trust.fault ? observed.caBundle : undefined),
    claimed: claim.claimed,
    claimedDatabase: claim.claimedDatabase,
    signIn: access?.tokens ? access.tokens.signIn : observed.signIn,
    workspaceAccess,
    seededProviders: seededProviders(
      new Settings(request, { args: spec.extraArgs, env: spec.extraEnv, envFrom: spec.envFrom }),
    ),
  };
  return {
    status: { ...fenced(facts, ledger), ...conclude(parent, verdict, reports, now) },
    children: [
      ...keepOwnerSecret(request, firstUser?.secret, isOnVolume(pods.storage) && !pods.held),
      ...(access?.secrets ?? standingSecrets(request, spec, endpoint)),
      ...renderRights(request, spec, policy, pods.held),
      ...pods.children,
      ...renderExposure(request, spec, claim),
    ],
    ...resyncAfter(
      mayCall && verdict.state === "Reconciling" ? SOON_MS : PROBE_EVERY_MS,
      access?.tokens?.recheckMs,
    ),
  };
}
