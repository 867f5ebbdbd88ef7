// The HTTP shell around the hooks' routes. It decides nothing about Kubernetes or Coder.
import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import { finished } from "node:stream";
import type { TypeBoxTypeProvider } from "@fastify/type-provider-typebox";
import type { TSchema } from "@sinclair/typebox";
import type { Registry } from "prom-client";
import type { Route } from "../controller/routes.ts";
import { MalformedRequest } from "../kube/parse.ts";
import { DecoratorRequest, type SyncRequest } from "../kube/protocol.ts";
import type { Authorize, Certificate } from "./credentials.ts";
import { BytesInFlight } from "./in-flight.ts";
import type { Observer } from "./observer.ts";
import { parseBody, requestChecker } from "./request-check.ts";
import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyServerOptions,
} from "fastify";

/** Longer than Go's 90 s, so that Metacontroller never reuses a connection just as we close it. */
const KEEP_ALIVE_MS = 120_000;
const REQUEST_ARRIVAL_MS = 30_000;
/** Metacontroller copies an error's body into an event, which anyone in the namespace can read. */
const INTERNAL_ERROR = { message: "Internal error. The coder-sync log has the details." };

interface Health {
  registry: Registry;
  isStopping: () => boolean;
}

interface AppOptions extends Health {
  routes: readonly Route[];
  authorize: Authorize;
  observer: Observer;
  bodyLimitBytes: number;
  certificate?: Certificate;
}

/** Given no compilers of ours, Fastify loads Ajv and a serializer, which would take memory and never be used. */
export const schemaController = {
  compilersFactory: {
    buildValidator:
      () =>
      ({ schema }: { schema: TSchema }) =>
        requestChecker(schema),
    buildSerializer: () => () => JSON.stringify,
  },
} as unknown as FastifyServerOptions["schemaController"];

export function addHealth(app: FastifyInstance, { registry, isStopping }: Health): FastifyInstance {
  app.addHook("onSend", (_request, reply, _payload, done) => {
    // A kept-alive connection would hold the shutdown up.
    if (isStopping()) reply.header("connection", "close");
    done();
  });
  app.get("/healthz", async () => "ok\n");
  app.get("/readyz", async (_request, reply) => (isStopping() ? reply.code(503).send("stopping\n") : "ok\n"));
  app.get("/metrics", async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  return app;
}

const hangUps = new WeakMap<Socket, AbortSignal>();

/** A connection's calls come one at a time and share a signal: on Node 20, a signal for each call fills the old heap. */
function hangUpSignal(socket: Socket): AbortSignal {
  const known = hangUps.get(socket);
  if (known) return known;
  const controller = new AbortController();
  // A call may wait for any number of reads at once.
  setMaxListeners(0, controller.signal);
  if (socket.destroyed) controller.abort();
  else socket.once("close", () => controller.abort());
  hangUps.set(socket, controller.signal);
  return controller.signal;
}

async function serve(route: Route, body: unknown, reply: FastifyReply, observer: Observer): Promise<string> {
  const startedAt = Date.now();
  reply.type("application/json; charset=utf-8");
  try {
    const answer = await route.answer(body, hangUpSignal(reply.request.socket));
    const text = JSON.stringify(answer.body);
    if (answer.retryAfter !== undefined) reply.header("retry-after", answer.retryAfter);
    reply.code(answer.status);
    return text;
  } catch (error) {
    const { hook, action, schema } = route;
    const request = body as SyncRequest & DecoratorRequest;
    const { namespace, name } = (schema === DecoratorRequest ? request.object : request.parent).metadata;
    const object = namespace ? `${namespace}/${name}` : name;
    observer.onCrash({ hook, action, object, durationMs: Date.now() - startedAt }, error);
    reply.code(500);
    return JSON.stringify(INTERNAL_ERROR);
  }
}

/** Fastify's own messages can quote what was sent. */
function refusalFor(error: FastifyError, bodyLimitBytes: number): [status: number, message: string] {
  if (error instanceof MalformedRequest) return [400, error.message];
  if (error.statusCode === 413)
    return [413, `body: is larger than ${bodyLimitBytes} bytes (BODY_LIMIT_BYTES)`];
  if (error.statusCode === 415) return [415, "Content-Type must be application/json"];
  return error.statusCode === 400 ? [400, "body: could not be read"] : [500, INTERNAL_ERROR.message];
}

export function createApp(options: AppOptions): FastifyInstance {
  const { routes, authorize, observer, bodyLimitBytes, certificate } = options;
  const app = Fastify({
    ...(certificate && { https: certificate }),
    bodyLimit: bodyLimitBytes,
    keepAliveTimeout: KEEP_ALIVE_MS,
    requestTimeout: REQUEST_ARRIVAL_MS,
    return503OnClosing: false,
    schemaController,
  }).withTypeProvider<TypeBoxTypeProvider>();

  const inFlight = new BytesInFlight(bodyLimitBytes);

  function refuse(reply: FastifyReply, status: number, message: string): void {
    observer.onRejection({ route: reply.request.routeOptions.url, status, fault: message });
    reply.code(status).send({ message });
  }

  app.removeAllContentTypeParsers();
  app.setErrorHandler<FastifyError>((error, _request, reply) =>
    refuse(reply, ...refusalFor(error, bodyLimitBytes)),
  );
  app.setNotFoundHandler((_request, reply) => refuse(reply, 404, "No such route"));
  addHealth(app, options);

  // Only this scope has a parser, so no body is read without a token.
  app.register(async (guarded) => {
    guarded.addHook("onRequest", (request, reply, done) => {
      if (authorize(request.headers.authorization)) return done();
      reply.header("www-authenticate", "Bearer");
      refuse(reply, 401, "A bearer token from HOOK_TOKEN_FILE is required");
    });
    guarded.addHook("onRequest", (request, reply, done) => {
      const bytes = Number(request.headers["content-length"] ?? bodyLimitBytes);
      // Fastify answers 413 to this one without reading it.
      if (bytes > bodyLimitBytes) return done();
      const reservation = inFlight.reserve(bytes);
      if (reservation.retryAfterSeconds === undefined) {
        finished(reply.raw, reservation.release);
        return done();
      }
      // The connection stays open while Node discards the body. Metacontroller would report a broken one as an error.
      reply.header("retry-after", reservation.retryAfterSeconds);
      refuse(reply, 429, "This replica has no room for another request of this size");
    });
    guarded.addContentTypeParser("application/json", { parseAs: "string" }, parseBody);
    for (const route of routes)
      guarded.post(route.path, { schema: { body: route.schema } }, (request, reply) =>
        serve(route, request.body, reply, observer),
      );
  });
  return app;
}
