// Puts the service together from its settings. Production, tests, the demo and benchmarks all start here.
import { randomBytes } from "node:crypto";
import type { Server as TLSServer } from "node:https";
import { type DestinationStream, pino, stdTimeFunctions } from "pino";
import { CALL_MS } from "../coder/budget.ts";
import { type Clock, systemClock } from "../coder/clock.ts";
import { systemNetwork } from "../coder/dialler.ts";
import { CoderGateway } from "../coder/gateway.ts";
import { httpTransport } from "../coder/http-transport.ts";
import { proxyRules } from "../coder/proxy-rules.ts";
import type { Transport } from "../coder/transport.ts";
import type { Hook } from "../controller/hook.ts";
import { createRoutes } from "../controller/routes.ts";
import { addHealth, createApp, schemaController } from "./app.ts";
import { watchCredentials } from "./credentials.ts";
import { Metrics } from "./metrics.ts";
import { createObserver } from "./observer.ts";
import { type Environment, policyOf, readSettings, type Settings, SetupError } from "./settings.ts";
import Fastify, { type FastifyInstance } from "fastify";

/** A connection that is still open after this carries no hook call. */
const DRAIN_MS = CALL_MS + 2000;

interface ServerOptions {
  hooks: readonly Hook[];
  env: Environment;
  /** Standard output by default. */
  logTo?: DestinationStream;
  transport?: Transport;
  clock?: Clock;
  /** How often the token, key and certificate files are read. */
  reloadMs?: number;
}

interface Server {
  url: string;
  metricsURL: string;
  /** Stops listening, and resolves when the calls under way are answered. */
  close: () => Promise<void>;
}

function listen(app: FastifyInstance, host: string, port: number, setting: string): Promise<string> {
  // Given no address, Node listens on both families, or on IPv4 alone where the kernel lacks IPv6.
  return app.listen({ host: host === "*" ? "" : host, port }).catch((error: NodeJS.ErrnoException) => {
    if (!error.syscall) throw error;
    throw new SetupError(`Cannot listen on ${host} port ${port} (${error.code}). Change HOST or ${setting}.`);
  });
}

async function drain(app: FastifyInstance): Promise<void> {
  const deadline = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
  await app.close();
  clearTimeout(deadline);
}

function transportFor(settings: Settings): Transport {
  const {
    HTTP_PROXY: httpProxy,
    HTTPS_PROXY: httpsProxy,
    NO_PROXY: noProxy,
    CLUSTER_DOMAIN: clusterDomain,
  } = settings;
  return httpTransport(systemNetwork(), proxyRules({ httpProxy, httpsProxy, noProxy, clusterDomain }));
}

async function assemble(options: ServerOptions, stop: AbortSignal) {
  const { hooks, clock = systemClock, reloadMs = 1000 } = options;
  const settings = readSettings(options.env);
  const formatters = { level: (level: string) => ({ level }) };
  const timestamp = stdTimeFunctions.isoTime;
  const log = pino({ level: settings.LOG_LEVEL, base: null, timestamp, formatters }, options.logTo);
  const metrics = new Metrics(hooks);
  const observer = createObserver(log, metrics);
  const { authorize, marks, certificate } = await watchCredentials(settings, {
    log,
    stop,
    everyMs: reloadMs,
    onRead: (setting, usable) => metrics.fileRead(setting, usable),
  });
  const gateway = new CoderGateway({
    transport: options.transport ?? transportFor(settings),
    clock,
    random: Math.random,
    allowedOrigins: settings.ALLOWED_CODER_ORIGINS,
    onCall: (event) => metrics.coderCall(event),
  });
  const policy = policyOf(settings);
  const health = { registry: metrics.registry, isStopping: () => stop.aborted };
  const service = { hooks, gateway, clock, policy, randomBytes, marks: () => marks.current };
  const app = createApp({
    ...health,
    routes: createRoutes({ ...observer, ...service }),
    authorize: (header) => authorize.current(header),
    observer,
    bodyLimitBytes: settings.BODY_LIMIT_BYTES,
    certificate: certificate?.current,
  });
  if (certificate) certificate.onChange = (renewed) => (app.server as TLSServer).setSecureContext(renewed);
  return { settings, log, app, health };
}

/** Rejects with a SetupError when a setting, a file or a port is at fault. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const stop = new AbortController();
  const apps: FastifyInstance[] = [];
  async function shutDown(): Promise<void> {
    stop.abort();
    // In turn, so that probes and scrapes are answered while hook calls finish.
    for (const app of apps) await drain(app);
  }

  try {
    const { settings, log, app, health } = await assemble(options, stop.signal);
    const open = (opened: FastifyInstance, port: number, setting: string) => {
      apps.push(opened);
      return listen(opened, settings.HOST, port, setting);
    };
    const url = await open(app, settings.PORT, "PORT");
    // The second port is for probes and scrapers that cannot use the hook port's TLS, or must not reach the hooks.
    const { METRICS_PORT: second } = settings;
    const metricsURL =
      second === undefined
        ? url
        : await open(addHealth(Fastify({ schemaController }), health), second, "METRICS_PORT");
    log.info({ url, metricsURL }, "Listening");
    return { url, metricsURL, close: () => shutDown().then(() => log.info("Stopped")) };
  } catch (error) {
    await shutDown();
    throw error;
  }
}
