import { describeAnswer, type ErrorBody, PERMANENT } from "./causes.ts";
import type { ErrorDetail, ErrorKind, Failure } from "./errors.ts";
import type { Operation } from "./operation.ts";
import { redact } from "./redact.ts";
import type { TransportFailure, WireResponse } from "./transport.ts";

export type Outcome<T = unknown> =
  { readonly value: T; readonly bytes: number; readonly failure?: undefined } | { readonly failure: Failure };

const NOT_FOUND = "Resource not found or you do not have access to this resource";
const NO_ROUTE = "Route not found.";
/** Coder's 404s for a template or a version that the body of a write names. */
const NOT_FOUND_IN_BODY = /^Template (version not found|(version "[\da-f-]{36}" )?does not exist)\.$/;
const LICENCE_GATE = /is an? (Premium|Enterprise) feature/;
/** A longer message is dropped whole: scrubbing it is slow, and cutting it first could split a secret. */
const MAX_QUOTE_LENGTH = 16_384;

function unanswered(detail: ErrorDetail, message: string, mayHaveLanded: boolean): Failure {
  return { kind: "unknown", detail, message, mayHaveLanded };
}

export const UNANSWERED: Readonly<Record<TransportFailure, Failure>> = {
  unreachable: unanswered("unreachable", "Cannot connect to Coder", false),
  "address-not-allowed": unanswered("address-not-allowed", PERMANENT.addressNotAllowed, false),
  "not-tls": unanswered("not-tls", PERMANENT.notTLS, false),
  handshake: unanswered("handshake", "The TLS handshake with Coder failed", false),
  certificate: unanswered("certificate", "Cannot verify Coder's TLS certificate", false),
  "proxy-unreachable": unanswered("proxy-unreachable", "Cannot connect to the outbound proxy", false),
  "proxy-refused": unanswered(
    "proxy-refused",
    "The outbound proxy would not, or could not, connect to Coder",
    false,
  ),
  timeout: unanswered("timeout", "Coder did not answer in time", true),
  reset: unanswered("reset", "The connection to Coder broke before the answer was complete", true),
  "too-large": unanswered("too-large", "Coder's answer is too large", true),
  aborted: unanswered("aborted", "The call was cancelled", true),
};

export const ABORTED: Failure = { ...UNANSWERED.aborted, mayHaveLanded: false };
// It reads as a timeout does, so that a status does not depend on which of the two came first.
export const OUT_OF_TIME = unanswered("out-of-time", UNANSWERED.timeout.message, false);

/** Decides what an HTTP answer proves. `secrets` are those that the request carried. */
export function judge<T>(
  operation: Operation<T>,
  response: WireResponse,
  secrets: readonly string[],
): Outcome<T> {
  const { status, text } = response;
  if (status === operation.status || status === operation.otherStatus) {
    const json = parse(text);
    return operation.shape(json) ? { value: json, bytes: text.length } : { failure: notCoder(status) };
  }
  const body = status >= 400 ? errorBody(text) : undefined;
  if (!body) return { failure: notCoder(status) };
  const said = body.message;
  const expected = operation.expectedErrors?.find(
    (known) => known.status === status && known.message === said,
  );
  if (expected) return { value: expected.value, bytes: 0 };

  const sorted = sort(status, said);
  if (!sorted) return { failure: notCoder(status) };
  const [kind, detail] = sorted;
  if (detail === "no-route")
    return { failure: { kind, detail, status, message: `${PERMANENT.noRoute} ${operation.route}` } };
  const quotable = operation.quotes !== false && said.length <= MAX_QUOTE_LENGTH;
  const quote = quotable ? redact(said, secrets) : undefined;
  const message = describeAnswer(status, body, operation.body);
  return { failure: { kind, detail, status, message, quote, mayHaveLanded: status >= 500 } };
}

function sort(status: number, said: string): [ErrorKind, ErrorDetail] | undefined {
  switch (status) {
    case 400:
      return ["unknown", "rejected"];
    case 401:
      return ["forbidden", "answered"];
    case 403:
      return [LICENCE_GATE.test(said) ? "unlicensed" : "forbidden", "answered"];
    case 404:
      // API gateways word their own 404 as {"message": …} too.
      if (said === NOT_FOUND) return ["absent", "answered"];
      // The resource in the path may well exist, so this must not count as its absence.
      if (NOT_FOUND_IN_BODY.test(said)) return ["unknown", "answered"];
      return said === NO_ROUTE ? ["unknown", "no-route"] : undefined;
    case 408:
    case 499:
      // Something in between gave up waiting, and Coder may still be at work.
      return undefined;
    case 409:
      return ["conflict", "answered"];
    case 429:
      return ["rate-limited", "answered"];
    default:
      return ["unknown", "answered"];
  }
}

/** Never quotes the body: a foreign page can hold anything, and often a new request ID each time. */
function notCoder(status: number): Failure {
  const what =
    status >= 300 && status < 400
      ? "a redirect, which is never followed"
      : "something that is not Coder's API";
  const message = `The server answered ${status} with ${what}`;
  const kind = status === 429 ? "rate-limited" : "unknown";
  return { kind, detail: "not-coder", status, message, mayHaveLanded: true };
}

function errorBody(text: string): ErrorBody | undefined {
  // The 404 for an unknown organization is two documents, one to a line.
  const json = parse(text) ?? parse(text.split("\n", 1)[0] ?? "");
  const message = typeof json === "object" && json !== null && "message" in json ? json.message : undefined;
  return typeof message === "string" ? (json as ErrorBody) : undefined;
}

function parse(text: string): unknown {
  if (text === "") return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
