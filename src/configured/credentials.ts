// The credential contract, for values that are handed to Coder.
import type { ControlPlane } from "../access/control-plane.ts";
import { checkConsent, readCredential } from "../access/credential.ts";
import { BAD_URL, originOf } from "../access/origins.ts";
import { stalled, type Verdict } from "../kube/conditions.ts";
import { type Secret, secretBytes } from "../kube/objects.ts";
import type { CredentialUse, Values } from "./kind.ts";
import type { Source } from "./status-fields.ts";

export interface Vault {
  secret(name: string): Secret | undefined;
  planes: readonly ControlPlane[];
}

export function checkURLs(urls: Record<string, string | undefined>): Verdict | undefined {
  const isBad = (url: string | undefined) => url !== undefined && !(url.startsWith("http") && originOf(url));
  const [field] = Object.entries(urls).find(([, url]) => isBad(url)) ?? [];
  return field ? stalled("CredentialMalformed", `${field}: ${BAD_URL}. Correct the spec.`) : undefined;
}

export type Credentials = { values: Values; fault?: undefined } | { values?: undefined; fault: Verdict };

export function readCredentials(uses: readonly CredentialUse[], vault: Vault): Credentials {
  const values: Record<string, string> = {};
  for (const use of uses) {
    const { value, fault } = readCredential(vault.secret(use.name), use, vault.planes);
    if (fault) return { fault };
    values[use.slot] = value;
  }
  return { values };
}

export function sourcesOf(uses: readonly CredentialUse[]): Source[] {
  return uses.map(({ name, key, destinations }) => ({
    name,
    key,
    origins: [...new Set(destinations.flatMap((url) => originOf(url) ?? []))],
  }));
}

/** Whatever their consent or form: these are only kept out of messages. */
export function rawValues(refs: readonly Pick<Source, "name" | "key">[], vault: Vault): string[] {
  return refs.flatMap(({ name, key }) => secretBytes(vault.secret(name), key)?.toString() ?? []);
}

/** A Secret or key that is gone consents to nothing. A badly stored new value takes nothing back. */
export function isWithdrawn(sources: readonly Source[], vault: Vault): boolean {
  return sources.some(({ name, key, origins }) => {
    const secret = vault.secret(name);
    const refused = checkConsent(secret, { field: "", name, destinations: origins }, vault.planes);
    return refused !== undefined || secretBytes(secret, key) === undefined;
  });
}
