import { readGrant } from "../../../src/access/grant.ts";
import {
  conclude,
  firstUnready,
  ready,
  reconciling,
  type Report,
  report,
  type Verdict,
} from "../../../src/kube/conditions.ts";
import {
  anyPodReady,
  type Deployment,
  findDeployment,
  podStatus,
  rolloutVerdict,
} from "../../../src/kube/deployment.ts";
import { resyncAfter, type SyncRequest, type SyncResponse } from "../../../src/kube/protocol.ts";
import { withAnnotations } from "../../../src/kube/restate.ts";
import { keptReports } from "../../../src/owner/reports.ts";
import { workspaceReports } from "../../../src/owner/workspace-access.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import { seededProviders } from "../../../src/startup/seeded-providers.ts";
import { Settings } from "../../../src/startup/settings.ts";
import { readCABundle } from "../ca-bundle.ts";
import { PROBE_EVERY_MS } from "../external.ts";
import { licenseFacts, licenseReports } from "../judge.ts";
import type { Spec } from "../schema.ts";
import { parseStatus } from "../spec.ts";
import { checkAccess, pendingRevocation, standingSecrets } from "./access.ts";
import { checkExtraRules } from "./checks.ts";
import { databaseAt, nextClaim } from "./claim.ts";
import { databaseAddress } from "./database.ts";
import { renderPods } from "./deployment.ts";
import { endpointOf } from "./endpoint.ts";
import { checkDatabase } from "./environment.ts";
import { exposureVerdict, findService, renderExposure } from "./exposure.ts";
import { checkInputs } from "./inputs.ts";
import { applyLicense } from "./license.ts";
import { operate, type Operation, operationReports } from "./operate.ts";
import { keepOwnerSecret } from "./owner.ts";
import { restartFor } from "./restart.ts";
import { renderRights, workspaceAccessOf } from "./rights.ts";
import { ROUTE_CONDITION, routeVerdict } from "./route.ts";
import { fenced, knownFacts, NO_ACCESS } from "./status.ts";
import { adapter, readLedger } from "./token-adapter.ts";
import { tokenSecrets } from "./token-secrets.ts";

const SOON_MS = 5000;

function planPods(
  request: SyncRequest,
  spec: Spec,
  deployment: Deployment | undefined,
  { marks }: HookContext,
) {
  const { name, uid } = request.parent.metadata;
  const database = databaseAt(databaseAddress(request, spec), marks, uid);
  const { checksum, annotations } = restartFor(request, spec, deployment, database, marks);
  const manifest = withAnnotations(renderPods(request, spec, checksum), annotations);
  return { database, manifest, verdict: rolloutVerdict(name, deployment, [manifest]) };
}

/** The CA stays in the token Secret while its ConfigMap is unusable: deleting a namespace removes that first. */
function planContact(request: SyncRequest, spec: Spec) {
  const ca = readCABundle(
    request,
    spec.tls?.operatorAccess?.caBundleRef,
    "spec.tls.operatorAccess.caBundleRef",
  );
  const stored = tokenSecrets(request).flatMap((secret) => readGrant(secret)?.caBundle ?? [])[0];
  const endpoint = endpointOf(request.parent, spec, ca.fault ? stored : ca.pem);
  const { name } = request.parent.metadata;
  const hint = "If this lasts, look at this object's events, and for another owner's Service of that name.";
  // Nothing is sent to a Service that is not ours.
  const unserved = findService(request)
    ? undefined
    : reconciling("WaitingForService", `Waiting for Service ${name}. ${hint}`);
  return { ca, endpoint, unserved, ...checkAccess(request, spec, endpoint) };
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
  const pods = planPods(request, spec, deployment, context);
  const { ca, endpoint, unserved, fault, reports: accessReports } = planContact(request, spec);

  const known = {
    ...knownFacts(observed),
    ...licenseFacts(undefined, observed, now),
    ...((fault || ca.fault || spec.operatorAccess?.disabled) && NO_ACCESS),
  };
  const mayCall = deployment?.status?.readyReplicas && !unserved && !ca.fault;
  const operation: Operation = mayCall
    ? await operate({ request, context, endpoint }, spec, known, fault)
    : { facts: known };
  const { reach, firstUser, access } = operation;
  const license = (operation.licensing ?? (await applyLicense(request, spec, undefined, context)))?.verdict;

  const claim = nextClaim(observed, firstUser?.exists, pods.database, deployment);
  const database = checkDatabase(request, spec);
  const inputs = checkInputs(request, spec);
  const exposed = exposureVerdict(request, spec, claim, pods.database);
  const route = spec.expose?.gateway && claim.claimed ? routeVerdict(parent, now) : undefined;
  const running = [
    pods.verdict,
    unserved,
    reach,
    firstUser?.verdict,
    access?.verdict,
    license,
    exposed,
    route,
  ];
  const ledger = access?.tokens?.ledger ?? readLedger(parent);
  const idle = [pods.verdict, pendingRevocation(spec, ledger, operation.facts.deploymentID)];
  const faults = [checkExtraRules(spec, policy), database, ca.fault, fault, inputs];
  const verdict = summarize(spec, [...faults, ...(spec.replicas === 0 ? idle : running)]);

  const workspaceAccess = workspaceAccessOf(parent, spec, policy);
  const reports = [
    ...reportsOf({
      DeploymentReady: anyPodReady(deployment),
      DatabaseSecretResolved: database,
      InputsResolved: inputs,
    }),
    ...accessReports,
    ...(spec.tls?.operatorAccess ? [tlsReport(ca.fault, reach)] : []),
    ...operationReports(operation),
    ...reportsOf({ LicenseApplied: license, Exposed: exposed, [ROUTE_CONDITION]: route }),
    ...(license ? [] : [NO_LICENSE]),
    ...licenseReports(operation.facts),
    ...workspaceReports(request, workspaceAccess),
    ...keptReports(parent, adapter.noun, ledger.records),
  ];
  const facts = {
    ...operation.facts,
    ...podStatus(deployment),
    url: endpoint.url,
    caBundle: ca.fault ? observed.caBundle : ca.published,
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
      ...(firstUser?.secret ? [firstUser.secret] : keepOwnerSecret(request)),
      ...(access?.secrets ?? standingSecrets(request, spec, endpoint)),
      ...renderRights(request, spec, policy),
      pods.manifest,
      ...renderExposure(request, spec, claim),
    ],
    ...resyncAfter(
      mayCall && verdict.state === "Reconciling" ? SOON_MS : PROBE_EVERY_MS,
      access?.tokens?.recheckMs,
    ),
  };
}
