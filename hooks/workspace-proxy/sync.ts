import { type Access, accessIn } from "../../src/access/binding.ts";
import { firstUnready, ready, type Report, report, type Verdict } from "../../src/kube/conditions.ts";
import { findDeployment, isRolledOut, rolloutVerdict, podAnnotation } from "../../src/kube/deployment.ts";
import type { Manifest } from "../../src/kube/objects.ts";
import { inputsOfSettings } from "../../src/kube/pod-inputs.ts";
import { findSecret, resyncAfter, type SyncRequest, type SyncResponse } from "../../src/kube/protocol.ts";
import { restateAll } from "../../src/kube/restate.ts";
import { nextUpdate } from "../../src/kube/staged-update.ts";
import { reconcile, relinquish } from "../../src/ledger/lifecycle.ts";
import { isRoute } from "../../src/ledger/pass.ts";
import { sameDeployment } from "../../src/ledger/plan.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import { checksumOf } from "../../src/owner/checksum.ts";
import { clearLiteralURL, onlyResized, podUsers } from "../../src/owner/key-pods.ts";
import { leftoverIDs } from "../../src/owner/handover.ts";
import { isDescribed } from "../../src/owner/image.ts";
import { keptReports } from "../../src/owner/reports.ts";
import { type CoderRoute, heldLedger, type Router, routerFor, sceneFor } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { adapter, proxyIDIn, workspaceProxies } from "./adapter.ts";
import { bootstrapRoute } from "./bootstrap.ts";
import { type Checks, runChecks } from "./checks.ts";
import { type PodToken, renderWorkload, WIRING } from "./children.ts";
import { finishRegistration, takeAim } from "./register.ts";
import type { Spec } from "./schema.ts";
import { givenTokenOf, parseSpec, registrationOf, workloadName } from "./spec.ts";
import { healthOf, statusOf } from "./status.ts";
import { isForOtherURL, podToken, type Seen, tokenSecrets } from "./tokens.ts";

/** With reads cached for 30 s, this notices a dead token within a minute. */
const AT_REST_MS = 25_000;

/** Restates every child and sends nothing to Coder. */
function failStatic(
  request: SyncRequest,
  context: HookContext,
  verdict: Verdict,
  found: Report[],
): SyncResponse {
  const ledger = heldLedger(workspaceProxies, request.parent, context);
  const reports = [...found, ...keptReports(request.parent, adapter.noun, ledger.records)];
  return {
    status: statusOf(request, { ledger, verdict, reports }, context.now),
    children: restateAll(request.children),
  };
}

/** A record's own credential or control plane. Failing that, the target, if it serves the same database. */
function proxyRouter(
  request: SyncRequest,
  spec: Spec,
  access: Access,
  target: CoderRoute | undefined,
  context: HookContext,
): Router {
  const byControlPlane = routerFor(access, context, target);
  return (record) => {
    const own = bootstrapRoute(request, spec, record, context)?.route;
    if (!own) return byControlPlane(record);
    return !isRoute(own) && target && sameDeployment(record, target) ? target : own;
  };
}

/** What becomes of a proxy that we registered, now that the spec gives a token. It may be that very proxy's. */
function farewell({ deployment }: Seen, spec: Spec, givenToken: string, token: PodToken | undefined) {
  const hasToken = podAnnotation(deployment, WIRING.checksumAnnotation) === token?.checksum;
  return {
    podsHaveLeft: deployment !== undefined && hasToken && isRolledOut(deployment),
    keeps: ({ id, state }: LedgerRecord) =>
      id === proxyIDIn(givenToken) || (state === "applied" && spec.deletionPolicy === "Retain"),
  };
}

function workloadChildren(
  request: SyncRequest,
  spec: Spec,
  { plane }: Checks,
  { deployment }: Seen,
  token: PodToken | undefined,
  { marks }: HookContext,
): Manifest[] {
  const awaitsPlane = deployment && spec.controlPlaneRef && !(plane && isDescribed(plane));
  if (!token || awaitsPlane) return onlyResized(request.children, deployment, spec.replicas ?? 1);
  const inputs = checksumOf(request, inputsOfSettings(spec), deployment, marks);
  const [pods, service] = renderWorkload(request.parent, spec, token, plane, inputs);
  return [
    nextUpdate(token.generated ? clearLiteralURL(WIRING, pods, deployment) : pods, deployment),
    service,
  ];
}

function workloadVerdict({ parent, deployment }: Seen, spec: Spec, workload: Manifest[]): Verdict {
  const replicas = spec.replicas ?? 1;
  return (
    rolloutVerdict(workloadName(parent), deployment, workload) ??
    (replicas === 0
      ? ready("ScaledToZero", "No pod is wanted.")
      : ready("Running", "The proxy's pods are ready."))
  );
}

export async function sync(request: SyncRequest, context: HookContext): Promise<SyncResponse> {
  const { parent, children, related } = request;
  const { spec, fault } = parseSpec(parent);
  if (fault) return failStatic(request, context, fault, []);
  const access = accessIn(related, parent.metadata.namespace);
  const checks = runChecks(request, spec, access);
  if (checks.frozen && checks.fault) return failStatic(request, context, checks.fault, checks.reports);

  const deployment = findDeployment(children, parent, workloadName(parent));
  const secret = (name: string) => findSecret(children, parent, name);
  const wanted = registrationOf(parent, spec);
  const { goal, obstacle } = await takeAim(request, wanted, checks, context);
  const routeFor = proxyRouter(request, spec, access, goal?.route, context);
  const users = {
    ...podUsers(WIRING, deployment, secret, 0),
    withheld: ({ secretRef }: LedgerRecord) =>
      isForOtherURL(secretRef && secret(secretRef.name), checks.primaryURL),
  };
  const scene = sceneFor(parent.metadata, context, {
    adapter,
    routeFor,
    secret,
    users,
    leftoverIDs: leftoverIDs(related),
  });
  const progress = await reconcile(workspaceProxies.readLedger(parent), scene, goal);
  const { outcome } = progress;
  const standing = (await finishRegistration(request, wanted, outcome, goal?.route)) ?? obstacle;
  const found = [...checks.reports, ...(standing ? [report("ProxyRegistered", standing.verdict)] : [])];
  if (outcome.state === "not-adopted" && standing)
    return failStatic(request, context, standing.verdict, found);

  const seen = { parent, deployment, secret };
  const token = podToken(request, seen, checks, progress, context.marks);
  const ledger =
    checks.source?.type === "given"
      ? relinquish(progress.ledger, scene, farewell(seen, spec, checks.source.token, token))
      : progress.ledger;
  const workload = workloadChildren(request, spec, checks, seen, token, context);
  const findings = {
    ledger,
    verdict: firstUnready(checks.fault, standing?.verdict) ?? workloadVerdict(seen, spec, workload),
    reports: [...found, ...keptReports(parent, adapter.noun, ledger.records)],
    health: outcome.state === "current" ? healthOf(outcome.thing.remote) : undefined,
  };
  const generates = givenTokenOf(spec) === undefined;
  return {
    status: statusOf(request, findings, context.now),
    children: [
      ...tokenSecrets(seen, generates ? wanted.secretRef.name : "", checks.primaryURL, progress),
      ...workload,
    ],
    ...resyncAfter(standing?.recheckMs ?? (generates ? AT_REST_MS : undefined), progress.recheckMs),
  };
}
