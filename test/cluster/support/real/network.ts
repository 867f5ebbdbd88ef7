// Stands in for cluster DNS and kube-proxy: it maps "name:port" to an address on loopback, and knows no other name.
import { once } from "node:events";
import { renameSync } from "node:fs";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import type { Env, Sandbox } from "../sandbox.ts";

export interface Address {
  host: string;
  port: number;
}

export class Network {
  /** Every "name:port" that a real program asked for and that had no route. */
  readonly refused: string[] = [];
  readonly #sandbox: Sandbox;
  readonly #proxy = createServer((incoming, response) => this.#forward(incoming, response));
  readonly #hosts: Record<string, Address> = {};
  readonly #blocked = new Set<string>();
  #services: Record<string, Address> = {};

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  async start(): Promise<void> {
    this.#publish();
    this.#proxy.on("connect", (incoming, socket) => this.#tunnel(incoming.url!, socket));
    await once(this.#proxy.listen(0, "127.0.0.1"), "listening");
    this.#sandbox.onClose(() => this.#proxy.close().closeAllConnections());
  }

  /** Go programs reach the routes through an HTTP proxy, which also keeps them from calling out. */
  get envForGo(): Env {
    const url = `http://127.0.0.1:${(this.#proxy.address() as AddressInfo).port}`;
    return { HTTP_PROXY: url, HTTPS_PROXY: url };
  }

  /** Node programs read the routes from a file. */
  get envForNode(): Env {
    const preload = new URL("routes.mjs", import.meta.url);
    return { NODE_OPTIONS: `--import=${preload}`, ROUTES_FILE: this.#sandbox.path("routes.json") };
  }

  /** Makes the origin `from` lead to the server at the URL `to`, even if it names a Service. */
  route(from: string, to: string): void {
    const { hostname, port } = new URL(to);
    this.#hosts[nameAndPort(new URL(from))] = { host: hostname, port: Number(port) };
    this.#publish();
  }

  /** Takes away any route from this origin, now and later. */
  block(origin: string): void {
    this.#blocked.add(nameAndPort(new URL(origin)));
    this.#publish();
  }

  setServices(routes: Record<string, Address>): void {
    this.#services = routes;
    this.#publish();
  }

  /** Where a URL leads now. */
  resolve(url: string): Address | undefined {
    return this.#routes[nameAndPort(new URL(url))];
  }

  get #routes(): Record<string, Address> {
    const all = Object.entries({ ...this.#services, ...this.#hosts });
    return Object.fromEntries(all.filter(([from]) => !this.#blocked.has(from)));
  }

  #publish(): void {
    const next = this.#sandbox.write("routes.next", JSON.stringify(this.#routes));
    renameSync(next, this.#sandbox.path("routes.json"));
  }

  #find(target: string): Address | undefined {
    if (!this.#routes[target]) this.refused.push(target);
    return this.#routes[target];
  }

  #forward(incoming: IncomingMessage, response: ServerResponse): void {
    const url = new URL(incoming.url!);
    const address = this.#find(nameAndPort(url));
    if (!address) return void response.destroy();
    const { method, headers } = incoming;
    const options = { ...address, method, headers, path: url.pathname + url.search, agent: false };
    const outgoing = request(options, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode!, answer.headers), () => {}),
    );
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  }

  #tunnel(target: string, caller: Duplex): void {
    const address = this.#find(target);
    if (!address) return void caller.destroy();
    caller.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(caller, connect(address), caller, () => {});
  }
}

const nameAndPort = ({ hostname, port, protocol }: URL) =>
  `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
