// The real client and transport, against a server on loopback that gives the answers which a test has queued.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, afterEach, beforeAll } from "vitest";
import { systemClock } from "../../src/coder/clock.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";
import { URL_OF_CODER } from "./world.ts";

export const TOKEN = "abcdefghij-0123456789abcdefghijkl";

/** Call it once at the top of a test file. The server stands in for `URL_OF_CODER`. */
export function scriptedServer() {
  const answers: { status: number; body: string; headers: Record<string, string> }[] = [];
  const received: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    received.push(request);
    const answer = answers.shift();
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else request.socket.destroy();
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening").then(() => {}));
  afterEach(() => void (answers.length = received.length = 0));
  afterAll(() => server.close().closeAllConnections());

  const send = httpTransport();
  function transport(request) {
    const url = new URL(request.url);
    return send({
      ...request,
      url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${url.pathname}${url.search}`,
    });
  }

  return {
    received,
    reply: (status: number, body = "", headers = {}) => void answers.push({ status, body, headers }),
    coder(target = {}, options = {}) {
      const gateway = new CoderGateway({ transport, clock: systemClock, random: () => 0.5, ...options });
      return gateway.begin().connect({ key: "plane", url: URL_OF_CODER, token: TOKEN, ...target });
    },
  };
}
