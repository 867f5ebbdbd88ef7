// The URL of Coder's PostgreSQL database.
import { ready, type Result, stalled } from "../../../src/kube/conditions.ts";
import { secretBytes } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { option } from "../../../src/workload/startup/settings.ts";
import type { Spec } from "../schema.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

export const DATABASE_URL = option("postgres-url", { env: DATABASE_VARIABLE });

/** Takes a URL or `key=value` settings. All the rest is kept, since even `?host=` or the user may choose the database. */
export function withoutPassword(connection: string): string {
  return /^\w+:\/\//.test(connection)
    ? connection.replace(/^(\w+:\/\/[^:/?]*):[^/?]*@/, "$1@").replaceAll(/([?&]password=)[^&]*/g, "$1")
    : connection.replaceAll(/(^|\s)password\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)/g, "");
}

/** Coder takes more than a browser would: a socket's URL has a user and no host, and it escapes passwords itself. */
function isDatabaseURL(text: string): boolean {
  const afterUser = /^postgres(?:ql)?:\/\/(?:[^\r\n]*@)?([^@\s]*)$/.exec(text)?.[1];
  return afterUser !== undefined && URL.canParse(`postgres://${afterUser.replace(/^:/, "localhost:")}`);
}

/** Undefined without `spec.database`. */
export function checkDatabase({ parent, related }: SyncRequest, { database }: Spec): Result | undefined {
  if (!database) return undefined;
  const { name, key } = database.connectionSecretRef;
  const subject = `Secret ${name} (spec.database.connectionSecretRef)`;
  const secret = findSecret(related, parent, name);
  if (!secret) return stalled("SecretNotFound", `${subject} does not exist. Create it in this namespace.`);
  const value = secretBytes(secret, key)?.toString();
  if (value === undefined)
    return stalled("KeyNotFound", `${subject} has no key ${key}. Add it, or correct the key.`);
  if (!value.trim()) return stalled("EmptyValue", `${subject} is empty under ${key}. Store the URL there.`);
  if (isDatabaseURL(value)) return ready("Resolved", `${subject} holds a PostgreSQL URL.`);
  const rule = `must hold a postgres:// or postgresql:// URL under ${key}, without white space or a final newline`;
  return stalled("InvalidURL", `${subject} ${rule}.`);
}
