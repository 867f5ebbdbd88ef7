// Reaches Coder through an outbound proxy. The proxy resolves Coder's name, so the address check sees only an
// address that the URL spells out.
import { isIP } from "node:net";
import { type buildConnector, Pool, ProxyAgent } from "undici";
import { bareHost, isLinkLocalOrMetadata } from "./addresses.ts";
import { type ConnectionSettings, tlsFailure, tlsOptions } from "./dialler.ts";
import { TransportError, type TransportFailure } from "./transport.ts";

/** A pool whose failures to connect are TransportErrors, which prove that no byte of a request was sent. */
function poolOf(origin: string | URL, options: object, failureOf: (error: Error) => TransportFailure): Pool {
  const { connect } = options as { connect: buildConnector.connector };
  return new Pool(origin, {
    ...options,
    connect: (endpoint, done) =>
      connect(endpoint, (error, socket) => {
        if (!error) return done(null, socket);
        done(error instanceof TransportError ? error : new TransportError(failureOf(error)), null);
      }),
  });
}

export function checkProxiedAddress(url: string, { allowsAnyAddress }: ConnectionSettings): void {
  const host = bareHost(new URL(url));
  if (!allowsAnyAddress && isIP(host) && isLinkLocalOrMetadata(host))
    throw new TransportError("address-not-allowed");
}

export function proxyAgent(uri: string, { trust: { caBundle, serverName } = {} }: ConnectionSettings) {
  const toProxy = (origin: string | URL, options: object) =>
    poolOf(origin, options, () => "proxy-unreachable");
  const toCoder = (origin: string | URL, options: object) =>
    poolOf(origin, options, (error) => tlsFailure(error) ?? "proxy-refused");
  return new ProxyAgent({
    uri,
    // Most proxies open tunnels to port 443 only, so a plain HTTP request is handed to the proxy as it is.
    proxyTunnel: false,
    requestTls: { ...tlsOptions(caBundle), servername: serverName },
    clientFactory: toProxy,
    factory: (origin, options) =>
      (new URL(origin).origin === new URL(uri).origin ? toProxy : toCoder)(origin, options),
  });
}
