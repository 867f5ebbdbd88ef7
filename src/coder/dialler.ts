// Opens the connections to Coder. A name is resolved once, and only addresses that passed the check are dialled.
import dns from "node:dns";
import { isIP, type LookupFunction, type Socket } from "node:net";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { buildConnector } from "undici";
import { isLinkLocalOrMetadata } from "./addresses.ts";
import { TransportError, type TransportFailure, type WireRequest } from "./transport.ts";

export type ConnectionSettings = Pick<WireRequest, "trust" | "allowsAnyAddress">;

export interface Network {
  resolve(hostname: string): Promise<string[]>;
  /** Connects to one of `addresses`, and never resolves the endpoint's name again. */
  dial(endpoint: buildConnector.Options, addresses: string[], caBundle: string | undefined): Promise<Socket>;
}

/** Answers Node's own lookup, so that Node still races the address families and verifies the certificate by name. */
function fixedLookup(addresses: string[]): LookupFunction {
  const entries = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_hostname, { all }, done) =>
    process.nextTick(() => (all ? done(null, entries) : done(null, addresses[0] ?? "", entries[0]?.family)));
}

/** A bundle may hold Coder's own certificate, or an intermediate CA, without the root above it. */
export function tlsOptions(ca: string | undefined) {
  return ca ? { ca, allowPartialTrustChain: true } : {};
}

export function systemNetwork(): Network {
  // A connector remembers TLS sessions, so keeping it spares most handshakes.
  const connectors = new LRUCache<string, buildConnector.connector, buildConnector.BuildOptions>({
    max: 256,
    memoMethod: (_key, _stale, { context }) => buildConnector(context),
  });
  return {
    async resolve(hostname) {
      const found = await promisify(dns.lookup)(hostname, { all: true, hints: dns.ADDRCONFIG });
      return found.map(({ address }) => address);
    },
    dial(endpoint, addresses, ca) {
      const context = { lookup: fixedLookup(addresses), ...tlsOptions(ca) };
      const connector = connectors.memo(JSON.stringify([addresses, ca]), { context });
      return new Promise((resolve, reject) =>
        connector(endpoint, (error, socket) => (error ? reject(error) : resolve(socket))),
      );
    },
  };
}

/** By Node's error code; the first match wins. OpenSSL reads a plain HTTP answer as a malformed TLS record. */
const TLS_FAILURES: readonly [RegExp, TransportFailure][] = [
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, "not-tls"],
  [/^ERR_SSL_|^EPROTO$/, "handshake"],
  [/CERT|TLS|SIGNATURE|ISSUER|INVALID_CA|INVALID_PURPOSE|PATH_LENGTH/, "certificate"],
];

/** Undefined unless TLS is what failed. */
export function tlsFailure({ code = "" }: NodeJS.ErrnoException): TransportFailure | undefined {
  return TLS_FAILURES.find(([pattern]) => pattern.test(code))?.[1];
}

/** Rejects with a TransportError, which proves that no byte of a request was sent. */
export async function openConnection(
  network: Network,
  endpoint: buildConnector.Options,
  { trust: { caBundle, serverName } = {}, allowsAnyAddress }: ConnectionSettings,
): Promise<Socket> {
  const { hostname } = endpoint;
  try {
    const resolved = isIP(hostname) ? [hostname] : await network.resolve(hostname);
    const addresses = resolved.filter((address) => allowsAnyAddress || !isLinkLocalOrMetadata(address));
    if (addresses.length === 0) throw new TransportError("address-not-allowed");
    return await network.dial(
      { ...endpoint, servername: serverName || endpoint.servername },
      addresses,
      caBundle,
    );
  } catch (error) {
    if (error instanceof TransportError) throw error;
    throw new TransportError(tlsFailure(error as Error) ?? "unreachable");
  }
}
