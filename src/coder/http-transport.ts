import { LRUCache } from "lru-cache";
import { Agent, buildConnector } from "undici";
import { systemClock } from "./clock.ts";
import { type Transport, TransportError, type Trust } from "./transport.ts";

/** The most that is read of one answer, counted after decompression. */
export const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

const TLS_ERROR_CODE = /CERT|SSL|TLS|SIGNATURE|ISSUER|INVALID_CA|INVALID_PURPOSE|PATH_LENGTH/;

/** The real transport. It never follows a redirect, which would carry the token to another URL. */
export function httpTransport(): Transport {
  const agents = new LRUCache<string, Agent, Trust>({
    max: 256,
    memoMethod: (_key, _stale, { context }) => agentFor(context),
    dispose: (agent) => void agent.close(),
  });

  return async ({ url, method, headers, body, timeoutMs, signal, trust = {} }) => {
    if (signal?.aborted) throw new TransportError("aborted");
    const agent = agents.memo(JSON.stringify([trust.caBundle, trust.serverName]), { context: trust });
    const stop = new AbortController();
    const abort = () => stop.abort(new TransportError("aborted"));
    const cancelTimeout = systemClock.after(timeoutMs, () => stop.abort(new TransportError("timeout")));
    signal?.addEventListener("abort", abort);
    try {
      // Node's types describe the older undici that it bundles; the two agree at run time.
      const dispatcher = agent as unknown as RequestInit["dispatcher"];
      const init = { method, headers, body, dispatcher, signal: stop.signal };
      const response = await fetch(url, { ...init, redirect: "manual" });
      const retryAfter = response.headers.get("retry-after") ?? undefined;
      return { status: response.status, text: await boundedText(response), retryAfter };
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : asTransportError(error);
    } finally {
      cancelTimeout();
      signal?.removeEventListener("abort", abort);
    }
  };
}

/** Sorts failures where they happen: only one raised while connecting proves that nothing was sent. */
function agentFor({ caBundle, serverName }: Trust): Agent {
  const dial = buildConnector(caBundle ? { ca: caBundle } : {});
  return new Agent({
    connect: (options, done) =>
      dial(serverName ? { ...options, servername: serverName } : options, (error, socket) => {
        if (!error) return done(null, socket);
        const code = (error as NodeJS.ErrnoException).code ?? "";
        done(new TransportError(TLS_ERROR_CODE.test(code) ? "certificate" : "unreachable"), null);
      }),
  });
}

async function boundedText(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_ANSWER_BYTES) throw new TransportError("too-large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString("utf8");
}

/** Drops the original error, whose text can quote a header. */
function asTransportError(error: unknown): TransportError {
  if (error instanceof TransportError) return error;
  const cause = error instanceof Error ? error.cause : undefined;
  if (cause instanceof TransportError) return cause;
  // fetch refuses the ports of some other protocols before it dials.
  return new TransportError(cause instanceof Error && cause.message === "bad port" ? "unreachable" : "reset");
}
