/** How to verify a Coder's certificate. A CA bundle replaces the system's roots. */
export interface Trust {
  readonly caBundle?: string;
  readonly serverName?: string;
}

export interface WireRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** A body that is not text. */
  readonly bytes?: Uint8Array;
  /** The transport must settle within this time, the answer's body included. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  readonly trust?: Trust;
  /** The install lists the URL's origin, so it may lead to a link-local or cloud metadata address. */
  readonly allowsAnyAddress?: boolean;
}

export interface WireResponse {
  readonly status: number;
  readonly text: string;
  readonly retryAfter?: string;
}

/** Sends one request. Resolves with any HTTP answer; rejects with a TransportError when there is none. */
export type Transport = (request: WireRequest) => Promise<WireResponse>;

/** These happen while connecting, so no byte of the request was sent. */
type DialFailure =
  | "unreachable"
  | "address-not-allowed"
  | "not-tls"
  | "handshake"
  | "certificate"
  | "proxy-unreachable"
  | "proxy-refused";

export type TransportFailure = DialFailure | "timeout" | "reset" | "too-large" | "aborted";

export class TransportError extends Error {
  override readonly name = "TransportError";
  readonly failure: TransportFailure;

  constructor(failure: TransportFailure) {
    super(`The request got no usable answer: ${failure}`);
    this.failure = failure;
  }
}
