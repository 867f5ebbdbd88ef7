// Answers hook calls, with no HTTP in sight: Fastify and the simulator both call this.
import type { TSchema } from "@sinclair/typebox";
import type { Clock } from "../coder/clock.ts";
import type { CoderGateway } from "../coder/gateway.ts";
import { ShareExhausted } from "../coder/worker-shares.ts";
import { sameJSON } from "../kube/canonical.ts";
import { findCondition, type StoredCondition } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import { MalformedRequest } from "../kube/parse.ts";
import {
  asResourceRule,
  CustomizeRequest,
  DecoratorRequest,
  SyncRequest,
  type SyncResponse,
} from "../kube/protocol.ts";
import type { LedgerEvent } from "../ledger/input.ts";
import type { Marks } from "../ledger/marks.ts";
import { NAMESPACE_LABEL } from "./handover.ts";
import { type Hook, hookName, type Policy, type ReconcileContext } from "./hook.ts";
import { StaleView } from "./response.ts";

export interface Answer {
  status: 200 | 400 | 429;
  body: object;
  retryAfter?: number;
  /** For the log and the metrics, if a 429 is not for a stale view. */
  reason?: string;
}

export interface CallReport {
  hook: string;
  action: string;
  /** `namespace/name` */
  object: string;
  reason: string;
  status: Answer["status"];
  durationMs: number;
  /** False when the call left the status as it was. */
  changed: boolean;
}

export interface ServiceOptions {
  hooks: readonly Hook[];
  gateway: CoderGateway;
  clock: Clock;
  marks: () => Marks;
  policy: Policy;
  randomBytes: ReconcileContext["randomBytes"];
  onCall?: (report: CallReport) => void;
  onEvent?: (event: LedgerEvent & { hook: string; object: string }) => void;
}

export interface Route {
  hook: string;
  action: "sync" | "finalize" | "customize";
  path: string;
  schema: TSchema;
  /** For a body that passed `schema`. The signal says that the caller hung up. */
  answer: (body: unknown, signal?: AbortSignal) => Promise<Answer>;
}

type Body = SyncRequest & DecoratorRequest;
type Respond = (body: Body, context: ReconcileContext) => object | Promise<object>;

function actionsOf(hook: Hook): [Route["action"], TSchema, Respond | undefined][] {
  const { customize } = hook;
  const schema = hook.type === "decorator" ? DecoratorRequest : SyncRequest;
  return [
    ["sync", schema, hook.sync],
    ["finalize", schema, hook.finalize],
    [
      "customize",
      CustomizeRequest,
      customize && (({ parent }) => ({ relatedResources: customize(parent).map(asResourceRule) })),
    ],
  ];
}

async function settle(respond: Respond, body: Body, context: ReconcileContext): Promise<Answer> {
  try {
    return { status: 200, body: await respond(body, context) };
  } catch (error) {
    // A 429 is requeued without an event on the object.
    if (error instanceof StaleView) return { status: 429, retryAfter: 1, body: { message: error.message } };
    if (error instanceof ShareExhausted) {
      const { message, retryAfterSeconds } = error;
      return { status: 429, retryAfter: retryAfterSeconds, reason: "CoderSlow", body: { message } };
    }
    if (error instanceof MalformedRequest) return { status: 400, body: { message: error.message } };
    throw error;
  }
}

function summarize(answer: Answer, subject: KubeObject): Pick<CallReport, "reason" | "changed"> {
  if (answer.status === 429) return { reason: answer.reason ?? "StaleView", changed: false };
  if (answer.status === 400) return { reason: "MalformedRequest", changed: true };
  const { status, finalized } = answer.body as Partial<SyncResponse>;
  if (finalized) return { reason: "Finalized", changed: true };
  const reason =
    (status as { conditions?: StoredCondition[] } | undefined)?.conditions?.[0]?.reason ?? "Answered";
  return { reason, changed: status !== undefined && !sameJSON(status, subject.status) };
}

/** The reason, if this answer is the first to stall the object for it. */
function newRefusal({ body }: Answer, subject: KubeObject): string | undefined {
  const stalledFor = (object: KubeObject) => {
    const condition = findCondition(object, "Stalled");
    return condition?.status === "True" ? condition.reason : undefined;
  };
  const reason = stalledFor({ ...subject, status: (body as Partial<SyncResponse>).status });
  return reason === stalledFor(subject) ? undefined : reason;
}

export function createRoutes(options: ServiceOptions): Route[] {
  const { clock, gateway, policy, randomBytes, onCall, onEvent } = options;

  function route(hook: string, action: Route["action"], schema: TSchema, respond: Respond): Route {
    const answer: Route["answer"] = async (given, signal) => {
      const body = given as Body;
      const subject = schema === DecoratorRequest ? body.object : body.parent;
      const { namespace, name, labels } = subject.metadata;
      const tenant = namespace ?? labels?.[NAMESPACE_LABEL] ?? name;
      const object = namespace ? `${namespace}/${name}` : name;
      const now = clock.now();
      const result = await settle(respond, body, {
        now,
        clock,
        coder: gateway.begin({ signal, requester: { controller: hook, tenant } }),
        recent: false,
        marks: options.marks(),
        policy,
        randomBytes,
        record: (event) => onEvent?.({ ...event, hook, object }),
      });
      const refusal = newRefusal(result, subject);
      if (refusal) onEvent?.({ type: "refused", message: `stalled: ${refusal}`, hook, object });
      const durationMs = clock.now() - now;
      onCall?.({ hook, action, object, status: result.status, durationMs, ...summarize(result, subject) });
      return result;
    };
    return { hook, action, path: `/hooks/${hook}/${action}`, schema, answer };
  }

  return options.hooks.flatMap((hook) =>
    actionsOf(hook).flatMap(([action, schema, respond]) =>
      respond ? [route(hookName(hook), action, schema, respond)] : [],
    ),
  );
}
