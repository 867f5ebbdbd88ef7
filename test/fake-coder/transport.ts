import type { Clock } from "../../src/coder/clock.ts";
import { type Transport, TransportError, type TransportFailure } from "../../src/coder/transport.ts";
import type { WireRequest, WireResponse } from "../../src/coder/transport.ts";
import type { FakeCoder } from "./fake-coder.ts";
import type { TaggedRequest } from "./request.ts";

export interface FakeTransportOptions {
  /** The time of each way. With none, a request that meets no fault needs no timer. */
  latencyMs?: number | ((request: TaggedRequest) => number);
}

type Coders = Map<string, FakeCoder> | Record<string, FakeCoder | undefined>;

/** Reaches fakes by origin, looked up at each request. An origin without one is unreachable. */
export function fakeTransport(
  coders: Coders,
  clock: Clock,
  { latencyMs = 0 }: FakeTransportOptions = {},
): Transport {
  return (request) =>
    new Promise((resolve, reject) => {
      const { signal, url, timeoutMs } = request;
      if (signal?.aborted) return reject(new TransportError("aborted"));
      let settled = false;
      let stopWaiting: (() => void) | undefined;
      const settle = (result: WireResponse | TransportFailure) => {
        settled = true;
        stopWaiting?.();
        if (typeof result === "string") reject(new TransportError(result));
        else resolve(result);
      };
      const travel = (arrive: () => void) => {
        const ms = typeof latencyMs === "number" ? latencyMs : latencyMs(request);
        if (ms > 0) clock.after(ms, arrive);
        else arrive();
      };

      // A request that has left still arrives, even if its sender gives up.
      travel(() => {
        const origin = url.slice(0, url.indexOf("/", "https://".length));
        const coder = coders instanceof Map ? coders.get(origin) : coders[origin];
        if (!coder) return settle("unreachable");
        coder.receive(request, clock, (delivery) => travel(() => settle(delivery)));
      });
      if (settled) return;

      const abort = () => settle("aborted");
      const cancelTimeout = clock.after(timeoutMs, () => settle("timeout"));
      signal?.addEventListener("abort", abort);
      stopWaiting = () => {
        cancelTimeout();
        signal?.removeEventListener("abort", abort);
      };
    });
}

/**
 * Tags each request with its caller. A write carries the signal that its hook call gave to `begin`, so a
 * map from signals names the caller. A read can be shared by several calls, and carries no signal.
 */
export function tagRequests(transport: Transport, callerOf: (request: WireRequest) => unknown): Transport {
  return (request) => {
    const tagged: TaggedRequest = { ...request, caller: callerOf(request) };
    return transport(tagged);
  };
}
