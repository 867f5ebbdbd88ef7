import { once } from "node:events";
import { LRUCache } from "lru-cache";
import { Agent, type Dispatcher, request } from "undici";
import { systemClock } from "./clock.ts";
import { type ConnectionSettings, type Network, openConnection, systemNetwork } from "./dialler.ts";
import { checkProxiedAddress, proxyAgent } from "./proxy-agent.ts";
import type { ProxyFor } from "./proxy-rules.ts";
import { type Transport, TransportError, type WireRequest } from "./transport.ts";

/** The most that is read of one answer. */
export const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

/** The real transport. It never follows a redirect, which would carry the token to another URL. */
export function httpTransport(network: Network = systemNetwork(), proxyFor?: ProxyFor): Transport {
  const agents = new LRUCache<string, Dispatcher, ConnectionSettings & { proxy?: string }>({
    max: 256,
    memoMethod: (_key, _stale, { context }) =>
      context.proxy ? proxyAgent(context.proxy, context) : agentFor(network, context),
    dispose: (agent) => void agent.close(),
  });

  return async ({ url, method, headers, body, bytes, timeoutMs, signal, trust, allowsAnyAddress }) => {
    if (signal?.aborted) throw new TransportError("aborted");
    const context = { trust, allowsAnyAddress, proxy: proxyFor?.(url) };
    if (context.proxy) checkProxiedAddress(url, context);
    const agent = agents.memo(JSON.stringify(context), { context });
    const stop = new AbortController();
    const abort = () => stop.abort(new TransportError("aborted"));
    const cancelTimeout = systemClock.after(timeoutMs, () => stop.abort(new TransportError("timeout")));
    signal?.addEventListener("abort", abort);
    try {
      const options = { method, headers: withOwnHeaders(headers), body: bytes ?? body };
      const sent = request(url, { ...options, dispatcher: agent, signal: stop.signal });
      // While it is connecting, undici only notes an abort. It then sends nothing, but may go on waiting for minutes.
      const response = await Promise.race([sent, rejectOnAbort(stop.signal)]);
      const [retryAfter] = [response.headers["retry-after"]].flat();
      return { status: response.statusCode, text: await boundedText(response.body), retryAfter };
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : asTransportError(error);
    } finally {
      cancelTimeout();
      signal?.removeEventListener("abort", abort);
    }
  };
}

function agentFor(network: Network, settings: ConnectionSettings): Agent {
  return new Agent({
    connect: (endpoint, done) =>
      void openConnection(network, endpoint, settings).then(
        (socket) => done(null, socket),
        (error: Error) => done(error, null),
      ),
  });
}

async function rejectOnAbort(signal: AbortSignal): Promise<never> {
  await once(signal, "abort");
  throw signal.reason;
}

/** Some firewalls refuse a request without a user agent. Coder compresses no API answer, and a gateway is asked not to. */
function withOwnHeaders(headers: WireRequest["headers"]): Record<string, string> {
  const given = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  return { "user-agent": "coder-sync", ...Object.fromEntries(given), "accept-encoding": "identity" };
}

async function boundedText(body: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) throw new TransportError("too-large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString("utf8");
}

/** Drops the original error, whose text can quote a header. */
function asTransportError(error: unknown): TransportError {
  if (error instanceof TransportError) return error;
  // Only a proxy asks for a password of its own, and it has then passed nothing on.
  const asksForPassword = error instanceof Error && error.message.endsWith("(407)");
  return new TransportError(asksForPassword ? "proxy-refused" : "reset");
}
