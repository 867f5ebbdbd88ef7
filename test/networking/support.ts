import dns from "node:dns";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createServer as createTLSServer } from "node:https";
import { connect, isIP } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished, vi } from "vitest";
import { systemClock } from "../../src/coder/clock.ts";
import { hooks } from "../../src/main.ts";
import { asGroups } from "../../src/kube/protocol.ts";
import { FakeCoder } from "../fake-coder/index.ts";
import { post, running } from "../server/support.ts";

export async function servedCoder(options = {}) {
  const fake = new FakeCoder({ clock: systemClock, random: Math.random });
  const { url, port, close } = await fake.listen(options);
  onTestFinished(close);
  return Object.assign(fake, { url, port });
}

/** Listens on loopback until the test ends, and resolves to the port. */
export async function listening(server, host = "127.0.0.1") {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, host), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** As in a cluster without public DNS. A call that misses the proxy then fails here, and reaches no real host. */
function resolveNoNames() {
  const { lookup } = dns;
  if (vi.isMockFunction(lookup)) return;
  const spy = vi
    .spyOn(dns, "lookup")
    .mockImplementation((host, ...rest) =>
      isIP(host) ? lookup(host, ...rest) : process.nextTick(rest.at(-1), new Error("no such name")),
    );
  onTestFinished(() => spy.mockRestore());
}

/** An outbound proxy that takes every request to one port on loopback, whichever host was asked for. */
export async function outboundProxy(port, { refuseWith = undefined, tls = undefined } = {}) {
  resolveNoNames();
  const seen = [];
  const server = tls ? createTLSServer({ cert: tls.cert, key: tls.key }) : createServer();
  server.on("request", (incoming, response) => {
    const { method, url, headers } = incoming;
    seen.push({ asked: `${method} ${url}`, headers });
    if (refuseWith) return void response.writeHead(refuseWith).end();
    const onward = request({ host: "127.0.0.1", port, method, path: new URL(url).pathname, headers });
    onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    pipeline(incoming, onward, () => {});
  });
  server.on("connect", ({ url, headers }, caller) => {
    seen.push({ asked: `CONNECT ${url}`, headers });
    if (refuseWith) return void caller.end(`HTTP/1.1 ${refuseWith} No\r\n\r\n`);
    caller.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(caller, connect(port, "127.0.0.1"), caller, () => {});
  });
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${await listening(server)}`, seen };
}

export function caConfigMap(name, pem) {
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name, namespace: "coder" },
    data: { "ca.crt": pem },
  };
}

function asStored({ stringData, ...manifest }) {
  const encoded = Object.entries(stringData ?? {}).map(([key, value]) => [key, btoa(value)]);
  const metadata = { ...manifest.metadata, uid: `uid-${manifest.metadata.name}`, generation: 1 };
  return { ...manifest, ...(stringData && { data: Object.fromEntries(encoded) }), metadata };
}

/** One sync of the control plane among these manifests, by the production server. Resolves to its `CoderReachable`. */
export async function reachOf(manifests, env = {}) {
  const objects = manifests.map(asStored);
  const parent = objects.find(({ kind }) => kind === "CoderControlPlane");
  const server = await running({ hooks, env });
  const body = { parent, children: {}, related: asGroups(objects) };
  const { status } = await (await post(`${server.url}/hooks/codercontrolplanes/sync`, body)).json();
  return status.conditions.find(({ type }) => type === "CoderReachable");
}
