// Reads the headers for a sign-in gateway from the user's Secret, and copies them into the token Secret.
import { checkConsent, readCredential } from "../../src/access/credential.ts";
import {
  formatHeaders,
  type GatewayHeaders,
  HEADERS_KEY_PREFIX,
  headersKey,
} from "../../src/access/gateway-headers.ts";
import type { Input } from "../../src/controller/kind.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { shortHash } from "../../src/kube/names.ts";
import { annotation, type Manifest, type Secret, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import type { Status } from "./schema.ts";

export const HEADERS_FIELD = "spec.external.headersSecretRef";
const VERSION_ANNOTATION = "coder.com/headers-version";
/** Most servers refuse a request whose headers are longer. */
const MAX_HEADER_BYTES = 8192;
/** These say how a request is carried, or who is calling Coder. */
const RESERVED =
  /^(host|accept|connection|expect|keep-alive|te|trailer|transfer-encoding|upgrade|(coder|content|proxy|sec)-.*)$/i;

export interface Headers {
  values?: GatewayHeaders;
  /** Changes with each write to the user's Secret, and says nothing about its values. */
  sourceVersion?: string;
  fault?: Result;
}

function namesFlaw(names: string[]): string | undefined {
  if (names.length === 0) return "is empty. Add one key for each header.";
  const reserved = names.find((name) => RESERVED.test(name));
  if (reserved) return `has the key ${reserved}, which is a reserved header. Remove it.`;
  const distinct = new Set(names.map((name) => name.toLowerCase()));
  return distinct.size < names.length ? "has keys that differ only in case. Keep one of them." : undefined;
}

/** Each key of the Secret is the name of a header. */
export function readHeaders(
  { parent, related, access }: Input,
  name: string | undefined,
  url: string,
): Headers {
  if (name === undefined) return {};
  const secret = findSecret(related, parent, name);
  const use = { field: HEADERS_FIELD, name, destinations: [url] };
  const malformed = (flaw: string) => ({
    fault: stalled("CredentialMalformed", `Secret ${name} (${HEADERS_FIELD}) ${flaw}`),
  });
  const refused = checkConsent(secret, use, access.planes);
  if (refused) return { fault: refused };
  const names = Object.keys(secret?.data ?? {}).toSorted();
  const flaw = namesFlaw(names);
  if (flaw) return malformed(flaw);

  const values: Record<string, string> = {};
  let bytes = 0;
  for (const key of names) {
    const { value, fault } = readCredential(secret, { ...use, key, form: "token" }, access.planes);
    if (fault) return { fault };
    if (/[^ -~]/.test(value))
      return malformed(`has a value under ${key} that is not printable ASCII. Store it again.`);
    bytes += key.length + value.length;
    if (bytes > MAX_HEADER_BYTES)
      return malformed(`holds more than ${MAX_HEADER_BYTES} bytes. Keep only the gateway's headers.`);
    values[key] = value;
  }
  return { values, sourceVersion: shortHash(`${secret?.metadata.uid} ${secret?.metadata.resourceVersion}`) };
}

/** The data that the token Secret lacks. A write cannot remove a key, so headers that are no longer wanted are emptied. */
export function headerChanges(observed: Secret | undefined, url: string, { values }: Headers) {
  const earlier = Object.keys(observed?.data ?? {}).filter((key) => key.startsWith(HEADERS_KEY_PREFIX));
  const wanted = {
    ...Object.fromEntries(earlier.map((key) => [key, ""])),
    ...(values && { [headersKey(url)]: formatHeaders(values) }),
  };
  return Object.fromEntries(
    Object.entries(wanted).filter(([key, text]) => text !== (secretText(observed, key) ?? "")),
  );
}

/**
 * Stamps the token Secret with a version that changes only with the headers, and says what the status may show.
 * Pods restart on a new version, so they are told of it only once they can no longer read the earlier values.
 */
export function versionHeaders(
  secret: Manifest,
  observed: Secret | undefined,
  url: string,
  { values, sourceVersion = "" }: Headers,
): { secret: Manifest; published: Status["headers"] } {
  if (!values) return { secret, published: undefined };
  const key = headersKey(url);
  const storedVersion = annotation(observed, VERSION_ANNOTATION);
  const isStored = secretText(observed, key) === formatHeaders(values);
  const version = (isStored && storedVersion) || sourceVersion;
  const readable = observed?.data?.[key] === undefined || isStored ? version : storedVersion;
  return {
    secret: withAnnotations(secret, { [VERSION_ANNOTATION]: version }),
    published: readable === undefined ? undefined : { name: secret.metadata.name, key, version: readable },
  };
}
