// The credential contract, for values that are handed to Coder.
import { checkConsent, readCredential } from "../../access/credential.ts";
import { BAD_URL, originOf } from "../../access/origins.ts";
import { type Result, stalled } from "../../kube/conditions.ts";
import { secretBytes } from "../../kube/objects.ts";
import { findSecret } from "../../kube/protocol.ts";
import type { Input } from "../kind.ts";
import type { CredentialUse, Values } from "./declaration.ts";
import type { ValueSource } from "./status-fields.ts";

export function checkURLs(urls: Record<string, string | undefined>): Result | undefined {
  const isBad = (url: string | undefined) => url !== undefined && !(url.startsWith("http") && originOf(url));
  const [field] = Object.entries(urls).find(([, url]) => isBad(url)) ?? [];
  return field ? stalled("CredentialMalformed", `${field}: ${BAD_URL}. Correct the spec.`) : undefined;
}

export type Credentials = { values: Values; fault?: undefined } | { values?: undefined; fault: Result };

export function readCredentials(
  uses: readonly CredentialUse[],
  { parent, related, access }: Input,
): Credentials {
  const values: Record<string, string> = {};
  for (const use of uses) {
    const { value, fault } = readCredential(findSecret(related, parent, use.name), use, access.planes);
    if (fault) return { fault };
    values[use.slot] = value;
  }
  return { values };
}

export function sourcesOf(uses: readonly CredentialUse[]): ValueSource[] {
  return uses.map(({ name, key, destinations }) => ({
    name,
    key,
    origins: [...new Set(destinations.flatMap((url) => originOf(url) ?? []))],
  }));
}

/** The values as they are, with or without consent. They are used only to keep them out of messages. */
export function rawValues(
  refs: readonly Pick<ValueSource, "name" | "key">[],
  { parent, related }: Input,
): string[] {
  return refs.flatMap(
    ({ name, key }) => secretBytes(findSecret(related, parent, name), key)?.toString() ?? [],
  );
}

/** Deleting a Secret or its key withdraws consent. Storing a malformed value does not. */
export function isWithdrawn(sources: readonly ValueSource[], { parent, related, access }: Input): boolean {
  return sources.some(({ name, key, origins }) => {
    const secret = findSecret(related, parent, name);
    const refused = checkConsent(secret, { field: "", name, destinations: origins }, access.planes);
    return refused !== undefined || secretBytes(secret, key) === undefined;
  });
}
