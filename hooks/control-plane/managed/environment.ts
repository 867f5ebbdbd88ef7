// What Coder's container will find in its environment.
import { ready, stalled, type Verdict } from "../../../src/kube/conditions.ts";
import { type ConfigMap, secretBytes } from "../../../src/kube/objects.ts";
import { findBeside, findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Spec } from "../schema.ts";

type Source = { name?: string } | undefined;

export function valueIn({ parent, related }: SyncRequest, key: string, secret: Source, configMap?: Source) {
  if (secret) return secretBytes(findSecret(related, parent, secret.name ?? ""), key)?.toString();
  const data = findBeside<ConfigMap>(related, "ConfigMap.v1", parent, configMap?.name ?? "")?.data ?? {};
  return Object.hasOwn(data, key) ? data[key] : undefined;
}

/** Undefined if the spec does not set it. The value is undefined if it cannot be read from here. */
export function variable(
  request: SyncRequest,
  spec: Spec,
  name: string,
): { value: string | undefined } | undefined {
  const own = spec.extraEnv?.findLast((each) => each.name === name);
  if (own) {
    const { secretKeyRef, configMapKeyRef } = own.valueFrom ?? {};
    const ref = secretKeyRef ?? configMapKeyRef;
    if (!ref) return { value: own.valueFrom ? undefined : (own.value ?? "") };
    const value = valueIn(request, ref.key, secretKeyRef, configMapKeyRef);
    if (value !== undefined || !ref.optional) return { value };
  }
  const value = (spec.envFrom ?? [])
    .filter(({ prefix = "" }) => name.startsWith(prefix))
    .map(({ prefix = "", secretRef, configMapRef }) =>
      valueIn(request, name.slice(prefix.length), secretRef, configMapRef),
    )
    .findLast((each) => each !== undefined);
  return value === undefined ? undefined : { value };
}

function parseDatabaseURL(text = ""): URL | undefined {
  return (/^postgres(ql)?:\/\/\S*$/.test(text) && URL.parse(text)) || undefined;
}

/** Undefined without `spec.database`. */
export function checkDatabase(request: SyncRequest, { database }: Spec): Verdict | undefined {
  if (!database) return undefined;
  const { name, key } = database.connectionSecretRef;
  const subject = `Secret ${name} (spec.database.connectionSecretRef)`;
  if (!findSecret(request.related, request.parent, name))
    return stalled("SecretNotFound", `${subject} does not exist. Create it in this namespace.`);
  const value = valueIn(request, key, { name });
  if (value === undefined)
    return stalled("KeyNotFound", `${subject} has no key ${key}. Add it, or correct the key.`);
  if (!value.trim()) return stalled("EmptyValue", `${subject} is empty under ${key}. Store the URL there.`);
  return parseDatabaseURL(value)
    ? ready("Resolved", `${subject} holds a PostgreSQL URL.`)
    : stalled(
        "InvalidURL",
        `${subject} must hold a postgres:// or postgresql:// URL under ${key}, without white space or a final newline.`,
      );
}
