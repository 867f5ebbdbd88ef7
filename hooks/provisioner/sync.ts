import { accessIn } from "../../src/access/binding.ts";
import { firstUnready, ready, type Report, report, type Verdict } from "../../src/kube/conditions.ts";
import { anyPodReady, findDeployment, rolloutVerdict } from "../../src/kube/deployment.ts";
import { findSecret, resyncAfter, type SyncRequest, type SyncResponse } from "../../src/kube/protocol.ts";
import { restateAll } from "../../src/kube/restate.ts";
import { reconcile } from "../../src/ledger/lifecycle.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import { keySecrets, podKey, podUsers } from "../../src/owner/key-pods.ts";
import { keptReports } from "../../src/owner/reports.ts";
import { heldLedger, routeOver, routerFor, sceneFor } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { workspaceReports } from "../../src/owner/workspace-access.ts";
import { checkExtraRules, exposureReports } from "../../src/owner/workspace-rights.ts";
import { adapter, goalFor, provisionerKeys } from "./adapter.ts";
import { runChecks } from "./checks.ts";
import { blankSecret, WIRING, workspaceAccessOf } from "./children.ts";
import { nextFormerDaemons, presentDaemons } from "./daemons.ts";
import { earlierKeyReports } from "./earlier-keys.ts";
import { isHeldUp, listDaemons, liveKeyOf, QUEUE_POLL_MS, sizePool } from "./observe.ts";
import { isPausedFor, pauseForKeys } from "./pause.ts";
import { graceSecondsOf, parseSpec, secretRefOf, workloadName } from "./spec.ts";
import { awaitsDaemons, daemonVerdict, keyStanding, poolVerdict, statusOf } from "./status.ts";
import { parseStatus, readLedger } from "./stored-ledger.ts";
import { workloadChildren } from "./workload.ts";

/** With reads cached for 30 s, this notices a dead key within a minute. */
const AT_REST_MS = 25_000;
const CONNECT_POLL_MS = 3000;

/** Restates every child and sends nothing to Coder. */
function failStatic(
  request: SyncRequest,
  context: HookContext,
  verdict: Verdict,
  reports: Report[],
): SyncResponse {
  const { parent, children } = request;
  const ledger = heldLedger(provisionerKeys, parent, context);
  const pods = report("DeploymentReady", anyPodReady(findDeployment(children, parent, workloadName(parent))));
  const all = [...reports, pods, ...keptReports(parent, adapter.noun, ledger.records)];
  return {
    status: statusOf(request, { ledger, verdict, reports: all }, context.now),
    children: restateAll(children),
  };
}

export async function sync(request: SyncRequest, context: HookContext): Promise<SyncResponse> {
  const { parent, children, related } = request;
  const { spec, fault } = parseSpec(parent);
  if (fault) return failStatic(request, context, fault, []);
  const access = accessIn(related, parent.metadata.namespace);
  const checks = runChecks(request, spec, access);
  if (checks.frozen && checks.fault) return failStatic(request, context, checks.fault, checks.reports);

  const observed = parseStatus(parent);
  const deployment = findDeployment(children, parent, workloadName(parent));
  const secret = (name: string) => findSecret(children, parent, name);
  const { grant } = checks;
  const target = grant && routeOver(grant, context);
  const users = {
    ...podUsers(WIRING, deployment, secret, graceSecondsOf(spec)),
    pausedFor: (holder: LedgerRecord) => isPausedFor(deployment, holder),
  };
  const scene = sceneFor(parent.metadata, context, {
    adapter,
    routeFor: routerFor(access, context, target),
    secret,
    users,
  });
  const stored = readLedger(parent);
  const progress = await reconcile(stored, scene, target && goalFor(parent, spec, target));
  const { outcome, ledger } = progress;
  const standing = keyStanding(parent, outcome);
  const keyReports = standing ? [report("ProvisionerKeyReady", standing.verdict)] : [];
  if (outcome.state === "not-adopted" && standing) {
    return failStatic(request, context, standing.verdict, [...checks.reports, ...keyReports]);
  }

  const liveKey = liveKeyOf(progress, grant);
  const blind = !grant || (!liveKey && progress.held !== undefined && isHeldUp(outcome));
  const [listed, size] = await Promise.all([
    listDaemons(liveKey, deployment, observed, context),
    sizePool(spec, { key: liveKey, blind }, deployment, observed, context),
  ]);
  const key = podKey(WIRING, progress, deployment, secret);
  const daemons = listed && presentDaemons(listed, observed.formerDaemons, deployment).length;
  const connected = daemonVerdict(deployment, daemons);
  const workload = workloadChildren(
    request,
    spec,
    access,
    { key, replicas: size.replicas, deployment },
    context,
  );
  const pods = rolloutVerdict(workloadName(parent), deployment, workload);
  // A key that waits for the rollout must not hide that the rollout needs a person.
  const blocking =
    standing?.verdict.reason === "WaitingForRollout" && pods?.state === "Stalled" ? pods : undefined;
  const verdict =
    firstUnready(checks.fault, checkExtraRules(spec.rbac, context.policy), blocking, standing?.verdict) ??
    poolVerdict(size, deployment, firstUnready(pods, connected), context.now);
  const facts = { workload, graceSeconds: users.graceSeconds, now: context.now };
  const formerDaemons =
    listed && deployment
      ? nextFormerDaemons(observed, { listed, deployment, ...facts })
      : observed.formerDaemons;
  const workspaceAccess = workspaceAccessOf(parent, spec, context.policy);
  const reports = [
    ...checks.reports,
    ...keyReports,
    ...(progress.held
      ? [report("ProvisionerKeySecretReady", ready("SecretReady", "The Secret holds the key."))]
      : []),
    report("DeploymentReady", anyPodReady(deployment)),
    ...(connected ? [report("DaemonsConnected", connected)] : []),
    ...(size.verdict ? [report("Autoscaling", size.verdict)] : []),
    ...earlierKeyReports(outcome, ledger.records),
    ...workspaceReports(request, workspaceAccess),
    ...exposureReports(parent, spec.rbac),
    ...keptReports(parent, adapter.noun, ledger.records),
  ];
  const status = statusOf(
    request,
    {
      ledger,
      verdict,
      reports,
      connectedDaemons: daemons,
      formerDaemons,
      autoscaling: size.status,
      workspaceAccess,
    },
    context.now,
  );
  const templateHasKey = progress.held !== undefined && users.rolledOutTo(progress.held);
  const blank = (name: string) => blankSecret(parent, name);
  return {
    status,
    children: [
      ...keySecrets(WIRING, secretRefOf(parent, spec).name, blank, progress, deployment, secret),
      ...pauseForKeys(workload, deployment, stored.records, templateHasKey),
    ],
    ...resyncAfter(
      standing?.recheckMs ?? AT_REST_MS,
      progress.recheckMs,
      liveKey && spec.autoscaling ? QUEUE_POLL_MS : undefined,
      awaitsDaemons({ ...parent, status }, context.now) ? CONNECT_POLL_MS : undefined,
    ),
  };
}
