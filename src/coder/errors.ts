import { redact } from "./redact.ts";
import type { TransportFailure } from "./transport.ts";

/** What a failure says about the thing asked for. Only "absent" is Coder saying that it cannot be found. */
export type ErrorKind = "absent" | "conflict" | "forbidden" | "unlicensed" | "rate-limited" | "unknown";

export type ErrorDetail =
  | "answered"
  /** Coder's own 400, or a value that cannot be sent at all (then without a status). A repeat cannot help. */
  | "rejected"
  | "no-route"
  /** An HTML page, a redirect, a proxy's error or a body of the wrong shape. */
  | "not-coder"
  | TransportFailure
  | "out-of-time"
  | "failing-fast"
  | "origin-not-allowed";

/** A failure as the cache and the breaker keep it. Each caller makes its own CoderError from it. */
export interface Failure {
  readonly kind: ErrorKind;
  readonly detail: ErrorDetail;
  /** Ours, or at least free of anything that the server chose. */
  readonly message: string;
  /** Coder's own short message. */
  readonly quote?: string;
  readonly status?: number;
  readonly mayHaveLanded?: boolean;
  readonly retryAfterMs?: number;
}

const MAX_MESSAGE_BYTES = 256;

export class CoderError extends Error {
  override readonly name = "CoderError";
  readonly kind: ErrorKind;
  readonly detail: ErrorDetail;
  readonly status: number | undefined;
  /** True when a write may have taken effect, or still may. False for every read. */
  readonly mayHaveLanded: boolean;
  readonly retryAfterMs: number | undefined;

  /** The message is fit for a status: the same on every repeat, short, on one line and without `secrets`. */
  constructor(failure: Failure, secrets: readonly string[] = []) {
    super(
      failure.quote ? oneShortLine(`${failure.message}: ${redact(failure.quote, secrets)}`) : failure.message,
    );
    this.kind = failure.kind;
    this.detail = failure.detail;
    this.status = failure.status;
    this.mayHaveLanded = failure.mayHaveLanded ?? false;
    this.retryAfterMs = failure.retryAfterMs;
  }
}

/** A client that may answer from its cache was asked to write. Start again with fresh reads. */
export class NeedsFreshRead extends Error {}

/** Turns a CoderError into a value. Any other error still rejects. */
export function attempt<T>(call: Promise<T>): Promise<T | CoderError> {
  return call.catch((error: unknown) => {
    if (error instanceof CoderError) return error;
    throw error;
  });
}

function oneShortLine(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]+/gu, " ").trim();
  if (Buffer.byteLength(line) <= MAX_MESSAGE_BYTES) return line;
  // encodeInto stops before a character that does not fit whole.
  return line.slice(0, new TextEncoder().encodeInto(line, new Uint8Array(MAX_MESSAGE_BYTES)).read);
}
