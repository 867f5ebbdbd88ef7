// The credential contract: a Secret's value goes only to the origins that its author listed.
import { isUtf8 } from "node:buffer";
import { type Result, stalled } from "../kube/conditions.ts";
import { API_GROUP } from "../kube/kinds.ts";
import { MANAGED_BY, MANAGED_BY_LABEL } from "../kube/names.ts";
import { annotation, type Secret, secretBytes } from "../kube/objects.ts";
import type { ControlPlane } from "./control-plane.ts";
import { BAD_URL, originOf, parseOrigins } from "./origins.ts";
import { ownSecrets, tokenSources } from "./secret-uses.ts";

export const CREDENTIAL_LABEL = "coder.com/credential";
export const DESTINATIONS_ANNOTATION = "coder.com/credential-destinations";
export const MAX_VALUE_BYTES = 8192;

interface SecretUse {
  /** The spec's field, for messages. */
  field: string;
  name: string | undefined;
  /** The URLs that the value would reach. */
  destinations: readonly string[];
  /** A mounted Secret may have any type. A control plane's token may also be another control plane's. */
  as?: "mount" | "token";
}

export interface ValueUse extends SecretUse {
  key: string | undefined;
  /**
   * `text` must be UTF-8; `header` must also be free of control characters. `token` is a header that no pod reads as
   * it is stored, so it can drop the final newline that `coder tokens create > file` leaves, as Coder's command line does.
   * `file` is text that may end in white space if it has several lines, since a PEM key needs its final newline.
   */
  form?: "text" | "header" | "token" | "file";
}

const malformed = (message: string) => stalled("CredentialMalformed", message);

/** For what `checkConsent` returned: the Secret exists, and may not be used this way. */
export function lacksConsent(result: Result | undefined): boolean {
  return result !== undefined && result.reason !== "CredentialSecretNotFound";
}

function refusal(secret: Secret, use: SecretUse, planes: readonly ControlPlane[]): string | undefined {
  const { name, labels, ownerReferences = [] } = secret.metadata;
  const ours = ownerReferences.some(({ apiVersion }) => {
    const parts = apiVersion.split("/");
    return parts.length > 2 || (parts.length === 2 && parts[0] === API_GROUP);
  });
  if (ours || labels?.[MANAGED_BY_LABEL] === MANAGED_BY) return "belongs to a coder.com object";
  const user = planes.find(
    (plane) => ownSecrets(plane).includes(name) || (use.as !== "token" && tokenSources(plane).includes(name)),
  );
  if (user) return `is used by control plane ${user.metadata.name}`;
  if (use.as !== "mount" && (secret.type || "Opaque") !== "Opaque")
    return `has type ${secret.type}, not Opaque`;
  return undefined;
}

function checkDestinations(secret: Secret, subject: string, wanted: string[]): Result | undefined {
  const { name, namespace, labels } = secret.metadata;
  const listed = annotation(secret, DESTINATIONS_ANNOTATION)?.trim();
  if (labels?.[CREDENTIAL_LABEL] !== "true" || !listed) {
    const commands =
      `kubectl -n ${namespace} label secret ${name} ${CREDENTIAL_LABEL}=true --overwrite; ` +
      `kubectl -n ${namespace} annotate secret ${name} '${DESTINATIONS_ANNOTATION}=${wanted.join(",").replaceAll("'", "%27")}' --overwrite`;
    const advice = `If its owner agrees, run: ${commands}`;
    return stalled("CredentialNotOptedIn", `${subject} has not been opted in. ${advice}`);
  }
  const allowed = parseOrigins(listed);
  if (!allowed) {
    const advice = "List only origins, such as https://example.com, with no path or wildcard.";
    return malformed(`${subject} has a bad annotation ${DESTINATIONS_ANNOTATION}. ${advice}`);
  }
  const missing = wanted.find((origin) => !allowed.includes(origin));
  if (missing === undefined) return undefined;
  const advice = `If its owner agrees, add that origin to its annotation ${DESTINATIONS_ANNOTATION}.`;
  return stalled("CredentialDestinationNotAllowed", `${subject} may not be sent to ${missing}. ${advice}`);
}

/** Undefined if the Secret may be used this way. */
export function checkConsent(
  secret: Secret | undefined,
  use: SecretUse,
  planes: readonly ControlPlane[],
): Result | undefined {
  if (!use.name?.trim()) return malformed(`${use.field} names no Secret. Give its name.`);
  const wanted = [...new Set(use.destinations.map(originOf))];
  if (!wanted.every((origin) => origin !== undefined)) {
    return malformed(`The destination of ${use.field} ${BAD_URL}. Correct it.`);
  }
  const subject = `Secret ${use.name} (${use.field})`;
  if (!secret)
    return stalled("CredentialSecretNotFound", `${subject} does not exist. Create it in this namespace.`);
  const refused = refusal(secret, use, planes);
  if (refused) return stalled("CredentialRefused", `${subject} ${refused}. Use an Opaque Secret of its own.`);
  return checkDestinations(secret, subject, wanted);
}

function flaw(bytes: Buffer, form: ValueUse["form"]): string | undefined {
  const text = bytes.toString();
  const value = form === "file" && text.trim().includes("\n") ? text.trimEnd() : text;
  if (bytes.length === 0) return "is empty";
  if (bytes.length > MAX_VALUE_BYTES) return `is over ${MAX_VALUE_BYTES} bytes`;
  if (value.endsWith("\n")) return "ends with a newline (`echo` adds one; `printf %s` does not)";
  if (value.startsWith("\uFEFF")) return "begins with a byte order mark";
  if (/^[\s\u0085]|[\s\u0085]$/.test(value)) return "begins or ends with white space";
  if (form && !isUtf8(bytes)) return "is not UTF-8 text";
  if ((form === "header" || form === "token") && /(?!\t)\p{Cc}/u.test(value))
    return "has a control character, which a header cannot carry";
  return undefined;
}

function withoutFinalNewlines(bytes: Buffer): Buffer {
  return bytes.subarray(0, bytes.findLastIndex((byte) => byte !== 0x0a && byte !== 0x0d) + 1);
}

export type Credential = { value: string; fault?: undefined } | { value?: undefined; fault: Result };

export function readCredential(
  secret: Secret | undefined,
  use: ValueUse,
  planes: readonly ControlPlane[],
): Credential {
  if (!use.key?.trim()) return { fault: malformed(`${use.field} names no key. Give one.`) };
  const fault = checkConsent(secret, use, planes);
  if (fault) return { fault };
  const subject = `key ${JSON.stringify(use.key)} of Secret ${use.name} (${use.field})`;
  const stored = secretBytes(secret, use.key);
  if (!stored)
    return { fault: stalled("CredentialKeyMissing", `There is no ${subject}. Add it, or correct the key.`) };
  const bytes = use.form === "token" ? withoutFinalNewlines(stored) : stored;
  const found = flaw(bytes, use.form);
  if (found) return { fault: malformed(`The value under ${subject} ${found}. Store it again.`) };
  return { value: bytes.toString() };
}
