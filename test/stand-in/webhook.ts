import type { Fields } from "./json.ts";
import { secretValue } from "./objects.ts";
import type { Process } from "./process.ts";
import { failRun } from "./sim-clock.ts";

export type HookName = "sync" | "finalize" | "customize";

export interface HookCall {
  path: string;
  url: string;
  body: Fields;
  token: string | undefined;
  /** PEM. */
  caBundle?: string;
  /** The caller sets this to learn that Metacontroller hung up: it timed out or stopped. */
  onHangUp?: () => void;
}

export interface HookAnswer {
  status: number;
  /** Whole seconds. */
  retryAfter?: number | string;
  body?: any;
}

/** A rejection is a broken connection. Bodies are shared, not copied. */
export type HookCaller = (call: HookCall) => Promise<HookAnswer>;

export interface HookExchange {
  controller: string;
  hook: HookName;
  call: HookCall;
  startedAt: number;
  /** `late` came after a timeout or a stop, `lost` was dropped by a fault; Metacontroller saw neither. */
  outcome: "answered" | "failed" | "lost" | "late";
  answer?: HookAnswer;
  error?: unknown;
}

export class TooManyRequests extends Error {
  readonly afterMs: number;

  constructor(afterMs: number) {
    super("too many requests");
    this.afterMs = afterMs;
  }
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function timeoutMs(duration = ""): number {
  const parts = [...duration.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit!]!, 0) || 10_000;
}

function urlOf({ url, service, path }: Fields): string {
  if (url) return url;
  if (!service || !path) throw new Error("A webhook needs a url, or a service and a path");
  return `${service.protocol ?? "http"}://${service.name}.${service.namespace}:${service.port ?? 80}${path}`;
}

async function readKey(
  process: Process,
  kind: "Secret" | "ConfigMap",
  { namespace, name, key = "ca.crt" }: Fields,
) {
  const object = await process.store.read(await process.resource("v1", kind), namespace, name);
  const value: string | undefined = kind === "Secret" ? secretValue(object, key) : object.data?.[key];
  if (value === undefined) throw new Error(`${kind} ${namespace}/${name} has no key ${key}`);
  return value;
}

async function readCaBundle(process: Process, { inline, secretRef, configMapRef }: Fields = {}) {
  if (secretRef) return readKey(process, "Secret", secretRef);
  return configMapRef ? readKey(process, "ConfigMap", configMapRef) : (inline as string | undefined);
}

/** Calls a hook, and resolves to the body of a well-formed 200. */
export type Webhook = (body: Fields) => Promise<Fields>;

/** Reads the token and CA once, as Metacontroller does when a controller starts. */
export async function connect(
  process: Process,
  controller: Fields,
  hook: HookName,
  responseFields: readonly string[],
): Promise<Webhook | undefined> {
  const { version, webhook } = controller.spec.hooks?.[hook] ?? {};
  if (!webhook) return undefined;
  if (version !== "v2")
    throw new Error(`The stand-in speaks only hook version v2, and ${hook} has ${version}`);
  const url = urlOf(webhook);
  const { pathname: path, protocol, host } = new URL(url);
  const isHost = (each: Fields) => new URL(`${protocol}//${each.host}`).host === host;
  const shared = controller.spec.endpointConfigs?.find(isHost);
  const { authorization, caBundle: ca } =
    webhook.authorization || webhook.caBundle ? webhook : (shared ?? {});
  const token = authorization && (await readKey(process, "Secret", authorization.secretRef)).trim();
  const caBundle = await readCaBundle(process, ca);
  const timeout = timeoutMs(webhook.timeout);
  const name: string = controller.metadata.name;
  return (body) => {
    const call: HookCall = { path, url, body, token, caBundle, onHangUp: undefined };
    const exchange: HookExchange = {
      controller: name,
      hook,
      call,
      startedAt: process.clock.now(),
      outcome: "failed",
      answer: undefined,
    };
    return send(process, exchange, timeout).then((answer) => decode(hook, answer, responseFields));
  };
}

function send(process: Process, exchange: HookExchange, timeout: number): Promise<HookAnswer> {
  const { clock, options, hangUps } = process;
  return new Promise((resolve, reject) => {
    process.checkAlive();
    const hangUp = () => {
      hangUps.delete(hangUp);
      cancel();
      exchange.call.onHangUp?.();
      reject(new Error(`${exchange.hook} hook failed: no answer within ${timeout} ms`));
    };
    const cancel = clock.after(timeout, hangUp);
    hangUps.add(hangUp);
    const finish = (answer?: HookAnswer, error?: unknown) => {
      cancel();
      exchange.answer = answer;
      try {
        if (!answer) exchange.error = error;
        if (!hangUps.delete(hangUp)) exchange.outcome = "late";
        else if (answer) exchange.outcome = options.faults?.loseResponse?.(exchange) ? "lost" : "answered";
        options.onHook?.(exchange);
      } catch (thrown) {
        failRun(clock, thrown);
      }
      if (exchange.outcome === "answered") resolve(answer!);
      else reject(new Error(`${exchange.hook} hook failed: http error: ${error ?? "connection reset"}`));
    };
    try {
      options.call(exchange.call).then(finish, (error) => finish(undefined, error));
    } catch (error) {
      finish(undefined, error);
    }
  });
}

function decode(
  hook: HookName,
  { status, retryAfter, body }: HookAnswer,
  allowed: readonly string[],
): Fields {
  if (status === 429)
    throw new TooManyRequests(/^\d+$/.test(`${retryAfter}`) ? Number(retryAfter) * 1000 : 0);
  if (status !== 200) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    throw new Error(`${hook} hook failed: unsupported status code: ${status} body: ${text}`);
  }
  if (typeof body !== "object" || body === null)
    throw new Error(`${hook} hook failed: the body is no JSON object`);
  for (const field in body) {
    if (body[field] === undefined || allowed.includes(field)) continue;
    throw new Error(`${hook} hook failed: strict validation failed: unknown field "${field}"`);
  }
  return body;
}
