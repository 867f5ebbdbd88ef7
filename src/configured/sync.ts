// The order of checks, and the response.
import { type Access, accessIn, planeNamed, targetGrant } from "../access/binding.ts";
import { reconciling, type Verdict } from "../kube/conditions.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { findSecret, resyncAfter, type SyncRequest, type SyncResponse } from "../kube/protocol.ts";
import { asFailure, problemOf } from "../ledger/failure.ts";
import { leftoverIDs } from "../owner/handover.ts";
import { controlPlaneNameOf } from "../owner/owning-kind.ts";
import { keptReports, problemStanding } from "../owner/reports.ts";
import { routeOver } from "../owner/routes.ts";
import { ACCESS_RECHECK_MS, findPlane } from "../owner/target.ts";
import type { HookContext } from "../service/hook.ts";
import type { Call, Result } from "./call.ts";
import type { Order } from "./converge.ts";
import {
  checkURLs,
  type Credentials,
  isWithdrawn,
  rawValues,
  readCredentials,
  sourcesOf,
  type Vault,
} from "./credentials.ts";
import { freeze } from "./freeze.ts";
import { sealFor } from "./held.ts";
import type { ConfiguredKind, Obstacle, Site } from "./kind.ts";
import { liveRecord, readMemory, statusOf } from "./stored.ts";
import { type Place, runLedger, work } from "./work.ts";

/** With reads cached for 30 s, an edit in Coder is noticed within a minute and a half. */
const AT_REST_MS = 60_000;

function findGrant(access: Access, parent: KubeObject) {
  const name = controlPlaneNameOf(parent);
  const { plane, fault } = findPlane(access, name, "ControlPlaneNotReady");
  if (fault) return { fault };
  if (isDeleting(plane)) {
    return { fault: reconciling("ControlPlaneNotReady", `Control plane ${name} is being deleted.`) };
  }
  const token = targetGrant(access, plane);
  return token.fault ? { fault: { ...token.fault, reason: "OperatorAccessNotReady" } } : token;
}

/** A check that Coder fails to answer is an obstacle too. */
async function ask<S, R, T>(
  { kind }: Call<S, R>,
  check: Promise<T> | undefined,
): Promise<T | Obstacle | undefined> {
  try {
    return await check;
  } catch (error) {
    const failure = asFailure(error);
    return problemStanding(problemOf(failure), kind.words, failure.retryAfterMs);
  }
}

async function wait<S, R>(call: Call<S, R>, standing: Obstacle): Promise<Result<R>> {
  const { ledger, recheckMs } = await runLedger(call, undefined);
  return { ledger, memory: call.memory, standing, dueInMs: [recheckMs] };
}

function siteOf<S, R>({ parent, access, target, ledger }: Call<S, R>, spec: S): Site<S> | undefined {
  const plane = planeNamed(access, controlPlaneNameOf(parent));
  if (!plane || !target) return undefined;
  const live = liveRecord(ledger, parent);
  const here = (live?.deploymentID ?? target.deploymentID) === target.deploymentID;
  return { spec, plane, coder: target.coder, pinnedID: here ? live?.organizationID : undefined };
}

/** One after another, the reads of a slow Coder would leave no time for a write. */
function readAhead<S, R>({ kind, parent, ledger, target }: Call<S, R>, site: Site<S>): void {
  const record = liveRecord(ledger, parent) ?? ledger.records.find(({ state }) => state === "intended");
  if (record?.ownerUID !== parent.metadata.uid || record.controlPlaneUID !== target?.controlPlaneUID) return;
  const reads = kind.readAhead?.(site, record);
  if (reads && record.state === "intended" && !record.problem) reads.push(site.coder.buildInfo());
  // A failure is met again by the step that needs the answer.
  void Promise.allSettled(reads ?? []);
}

/** If the ledger never gets as far as the thing, no update can replace a withdrawn value. */
async function workOrStop<S, R>(call: Call<S, R>, place: Place, order: Order<R>): Promise<Result<R>> {
  const result = await work(call, place, order);
  const { ledger, memory, standing, remote } = result;
  const [before, after] = [call.ledger, ledger].map((each) => liveRecord(each, call.parent)?.id);
  if (!order.withdrawn || remote || !before || before !== after) return result;
  return freeze({ ...call, ledger, memory }, { ...standing, withdraws: true });
}

interface Checked<Spec> {
  spec: Spec | undefined;
  credentials: Credentials;
  accessFault: Verdict | undefined;
  /** The Secrets of the values that Coder holds no longer consent. */
  withdrawn: boolean;
}

async function decide<S, R>(call: Call<S, R>, checked: Checked<S>): Promise<Result<R>> {
  const { kind, parent, target } = call;
  const { spec, credentials, accessFault, withdrawn } = checked;
  const site = spec && siteOf(call, spec);
  const obstacle: Obstacle | undefined = accessFault
    ? { verdict: accessFault, recheckMs: ACCESS_RECHECK_MS }
    : await ask(call, site && kind.checkOptIn?.(site, parent));
  if (credentials.fault) {
    const first = obstacle && spec && !kind.credentialsFirst ? obstacle : { verdict: credentials.fault };
    return freeze(call, { ...first, withdraws: withdrawn || obstacle?.withdraws });
  }
  const halt = (at: Obstacle) =>
    withdrawn || at.withdraws ? freeze(call, { ...at, withdraws: true }) : wait(call, at);
  if (obstacle) return halt(obstacle);
  if (!site || !target) throw new Error("Every check passed, but there is no control plane");

  readAhead(call, site);
  const organizationID = await ask(call, kind.locate?.(site));
  if (typeof organizationID === "object") return halt(organizationID);
  const { values } = credentials;
  return workOrStop(
    call,
    { plane: site.plane, route: target, organizationID },
    {
      identity: kind.identity(parent, site.spec),
      wish: kind.wish(parent, site.spec, values),
      values,
      sources: sourcesOf(kind.uses(site.spec)),
      withdrawn,
    },
  );
}

export async function sync<S, R>(
  kind: ConfiguredKind<S, R>,
  { parent, related }: SyncRequest,
  context: HookContext,
): Promise<SyncResponse> {
  const access = accessIn(related, parent.metadata.namespace);
  const vault: Vault = { secret: (name) => findSecret(related, parent, name), planes: access.planes };
  const { spec, fault: invalid } = kind.parseSpec(parent);
  const uses = spec ? kind.uses(spec) : [];
  const fault = spec ? checkURLs(kind.urls(spec)) : invalid;
  const credentials = fault ? { fault } : readCredentials(uses, vault);
  const { values } = credentials as Credentials;
  const seal = sealFor(context.marks, parent.metadata.uid);
  const memory = readMemory(kind, parent, { uses, values, vault }, seal);
  const ledger = kind.readLedger(parent);
  const sources = memory.held?.sources ?? sourcesOf(uses);
  const found = findGrant(access, parent);
  // A value that no Secret shows any more cannot be redacted.
  const seesAllValues =
    values && (!liveRecord(ledger, parent) || seal.matches(memory.held?.credential, values));
  const quotes = seesAllValues ? undefined : false;
  const target = found.fault
    ? undefined
    : routeOver(found.grant, context, rawValues([...uses, ...sources], vault), { quotes });

  const call = { kind, parent, context, access, target, ledger, memory, leftoverIDs: leftoverIDs(related) };
  const withdrawn = isWithdrawn(sources, vault);
  const result = await decide(call, { spec, credentials, accessFault: found.fault, withdrawn });
  const { standing, dueInMs = [] } = result;
  const reports = keptReports(parent, kind.adapter.noun, result.ledger.records);
  return {
    status: statusOf(kind, parent, { ...result, verdict: standing.verdict, reports }, context.now),
    children: [],
    ...resyncAfter(standing.recheckMs ?? AT_REST_MS, ...dueInMs),
  };
}
