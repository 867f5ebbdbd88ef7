import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { type Clock, systemClock } from "../../src/coder/clock.ts";
import type { WireRequest } from "../../src/coder/transport.ts";
import type { Delivery } from "./faults.ts";

export interface ListenOptions {
  /** By default, any free one. */
  port?: number;
  tls?: { key: string; cert: string };
  /** Real time that passes before each request is served. */
  latencyMs?: number;
}

export interface Listener {
  readonly url: string;
  readonly port: number;
  /** Drops open connections, and whatever was still to be answered or committed late. */
  close(): Promise<void>;
}

type Receive = (request: WireRequest, clock: Clock, respond: (delivery: Delivery) => void) => void;

export async function listen(
  receive: Receive,
  { port = 0, tls, latencyMs = 0 }: ListenOptions,
): Promise<Listener> {
  const pending = new Set<() => void>();
  const clock: Clock = {
    now: systemClock.now,
    after(ms, run) {
      const cancel = systemClock.after(ms, () => pending.delete(cancel) && run());
      pending.add(cancel);
      return cancel;
    },
  };
  const scheme = tls ? "https" : "http";
  const server = tls ? https.createServer({ key: tls.key, cert: tls.cert }) : http.createServer();
  server.on("request", async (incoming: http.IncomingMessage, response: http.ServerResponse) => {
    const body = await buffer(incoming).catch(() => undefined);
    // The client hung up before it had sent everything.
    if (body === undefined) return;
    const request: WireRequest = {
      url: `${scheme}://${incoming.headers.host}${incoming.url}`,
      method: incoming.method ?? "GET",
      headers: incoming.headers as Record<string, string>,
      ...(incoming.headers["content-type"] === "application/x-tar"
        ? { bytes: body }
        : { body: body.toString() || undefined }),
      timeoutMs: Infinity,
    };
    const serve = () => receive(request, clock, (delivery) => send(response, delivery));
    if (latencyMs > 0) clock.after(latencyMs, serve);
    else serve();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const bound = (server.address() as AddressInfo).port;

  async function close(): Promise<void> {
    for (const cancel of pending) cancel();
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }
  return { url: `${scheme}://127.0.0.1:${bound}`, port: bound, close };
}

function send(response: http.ServerResponse, delivery: Delivery): void {
  if (typeof delivery === "string") return void response.destroy();
  const type = delivery.text.startsWith("<") ? "text/html" : "application/json";
  response.setHeader("Content-Type", `${type}; charset=utf-8`);
  if (delivery.retryAfter) response.setHeader("Retry-After", delivery.retryAfter);
  if (delivery.location) response.setHeader("Location", delivery.location);
  response.statusCode = delivery.status;
  response.end(delivery.text);
}
