// A sync whose checks have passed: the ledger provides the thing, and then it is brought in line.
import type { ControlPlane } from "../access/control-plane.ts";
import type { CoderClient } from "../coder/client.ts";
import type { Verdict } from "../kube/conditions.ts";
import type { Adapter, Goal, Outcome, Thing } from "../ledger/adapter.ts";
import { organizationOf } from "../ledger/evidence.ts";
import { asFailure, Unproven } from "../ledger/failure.ts";
import { reconcile } from "../ledger/lifecycle.ts";
import { outcomeStanding, type Standing } from "../owner/reports.ts";
import { type CoderRoute, routerFor, sceneFor } from "../owner/routes.ts";
import type { Call, Result } from "./call.ts";
import { converge, isAsOrdered, type Order } from "./converge.ts";
import { createRequest, forbid, importIDOf } from "./forbid.ts";
import { firstSight, sealFor } from "./held.ts";
import type { Memory } from "./status-fields.ts";
import { liveRecord } from "./stored.ts";
import { Updater } from "./updater.ts";

export interface Place {
  plane: ControlPlane;
  route: CoderRoute;
  organizationID: string | undefined;
}

/** What the ledger's calls back into the goal came to. */
interface Trace<Remote> {
  forbidden?: Verdict | undefined;
  sent?: boolean;
  created?: Thing<Remote>;
}

/** These kinds can be read by ID, so a gap in a list is checked that way before it counts. */
function doubleChecking<S, R>({ kind, parent, ledger }: Call<S, R>): Adapter<CoderClient, R> {
  const live = liveRecord(ledger, parent);
  return {
    ...kind.adapter,
    async list(coder, organization) {
      const things = await kind.adapter.list(coder, organization);
      if (!live || organizationOf(live) !== organization || things.some(({ id }) => id === live.id))
        return things;
      try {
        return [...things, await kind.get(coder, live)];
      } catch (error) {
        if (asFailure(error).kind === "absent") return things;
        throw error;
      }
    },
  };
}

/** One pass of the ledger. Without a goal, only earlier records are cleaned up. */
export async function runLedger<S, R>(call: Call<S, R>, goal: Goal<CoderClient, R> | undefined) {
  const { parent, context, access, target } = call;
  const parts = {
    adapter: doubleChecking(call),
    routeFor: routerFor(access, context, target),
    leftoverIDs: call.leftoverIDs,
  };
  const progress = await reconcile(call.ledger, sceneFor(parent.metadata, context, parts), goal);
  // Anyone can work out the Go operator's label, so it stops counting once a stranger is seen to hold the name.
  const records = progress.ledger.records.map((record) =>
    record.problem?.reason === "Unverified" ? { ...record, legacyLabel: undefined } : record,
  );
  return { ...progress, ledger: { ...progress.ledger, records } };
}

function goalFor<S, R>(
  call: Call<S, R>,
  place: Place,
  order: Order<R>,
  trace: Trace<R>,
): Goal<CoderClient, R> {
  const { kind, parent } = call;
  const { plane, route, organizationID } = place;
  const survey = async (id: string) => ({
    organizationID: id,
    things: await kind.adapter.list(route.coder, id),
  });
  return {
    ...order.identity,
    route,
    marked: true,
    followsDeployment: true,
    importID: plane.spec?.allowImports ? importIDOf(parent) : undefined,
    ...(organizationID !== undefined && { survey: () => survey(organizationID) }),
    forbids(cause) {
      trace.forbidden = forbid(call, plane, order.values, cause);
      return trace.forbidden !== undefined;
    },
    async create(wanted) {
      trace.sent = true;
      const thing = await order.wish.create(route.coder, wanted.label, wanted.organizationID);
      if (thing.name !== wanted.name || !isAsOrdered(kind, order.identity, thing)) {
        const message = `Coder's answer shows another ${kind.adapter.noun} than the one that was asked for`;
        throw new Unproven("AnswerMismatch", message, { mayHaveLanded: true });
      }
      trace.created = thing;
      return { thing };
    },
  };
}

/** Only a create's own answer says which values Coder holds. A thing that is found by its mark is sent them again. */
function remember<S, R>(call: Call<S, R>, order: Order<R>, outcome: Outcome<R>, trace: Trace<R>): Memory {
  const { kind, parent, context, memory } = call;
  const seal = sealFor(context.marks, parent.metadata.uid);
  if (trace.created) {
    const shown = kind.show(trace.created.remote);
    const held = firstSight(trace.created.id, shown, parent.metadata.generation ?? 0, seal);
    return {
      enabled: shown.enabled,
      held: { ...held, credential: seal.of(order.values), sources: order.sources },
    };
  }
  if (trace.sent && outcome.state === "failed" && outcome.problem.reason === "Rejected") {
    return { refusal: { request: seal.of(createRequest(parent, order.values)), problem: outcome.problem } };
  }
  return outcome.state === "forbidden" && outcome.cause === "gone"
    ? { ...memory, enabled: undefined }
    : memory;
}

export async function work<S, R>(call: Call<S, R>, place: Place, order: Order<R>): Promise<Result<R>> {
  const { kind, parent, context } = call;
  const trace: Trace<R> = {};
  const { outcome, ledger, recheckMs } = await runLedger(call, goalFor(call, place, order, trace));
  const result = (standing: Standing, memory: Memory) => ({ ledger, memory, standing, dueInMs: [recheckMs] });

  if (outcome.state === "current") {
    const at = { kind, parent, context, coder: place.route.coder, thing: outcome.thing };
    const updater = new Updater(at, call.memory);
    const standing = await converge(at, updater, order);
    const applied = standing.verdict.state === "Ready" && { appliedGeneration: parent.metadata.generation };
    const dueInMs = [recheckMs, updater.settlesInMs];
    return { ...result(standing, { ...updater.memory, ...applied }), dueInMs, remote: at.thing.remote };
  }
  const memory = remember(call, order, outcome, trace);
  if (outcome.state !== "forbidden" && outcome.state !== "idle") {
    return result(outcomeStanding(parent, outcome, kind.words), memory);
  }
  if (!trace.forbidden) throw new Error(`The ledger was ${outcome.state} without a cause`);
  return result({ verdict: trace.forbidden }, memory);
}
