// Repeats the CRD's CEL rules, in case the API server did not apply them, and lists a spec's Secrets.
import type { CredentialUse } from "../../src/controller/update/declaration.ts";
import { specParser } from "../../src/kube/parse.ts";
import { type Auth, AUTH_BLOCKS, COMPLAINTS, RESERVED_HEADERS, RESERVED_NAMES, Spec } from "./schema.ts";

function checkAuth(auth: Auth): string | undefined {
  for (const [field, type] of Object.entries(AUTH_BLOCKS)) {
    if (field in auth !== (auth.type === type)) return `spec.auth.${field}: ${COMPLAINTS.block(type)}`;
  }
  if (auth.apiKey?.header.toLowerCase().match(RESERVED_HEADERS))
    return `spec.auth.apiKey.header: ${COMPLAINTS.header}`;
  const headers = (auth.customHeaders ?? []).map(({ name }) => name.toLowerCase());
  const reserved = headers.findIndex((name) => name.match(RESERVED_HEADERS));
  if (reserved >= 0) return `spec.auth.customHeaders[${reserved}].name: ${COMPLAINTS.header}`;
  if (new Set(headers).size < headers.length) return `spec.auth.customHeaders: ${COMPLAINTS.duplicate}`;
  const plain = auth.oauth2?.revocationURL?.startsWith("https://") === false;
  return plain ? `spec.auth.oauth2.revocationURL: ${COMPLAINTS.https}` : undefined;
}

export const parseSpec = specParser(Spec, ({ organization, auth }) =>
  RESERVED_NAMES.includes(organization) ? `spec.organization: ${COMPLAINTS.name}` : checkAuth(auth),
);

export function urls({ url, auth: { oauth2 } }: Spec): Record<string, string | undefined> {
  return {
    "spec.url": url,
    "spec.auth.oauth2.authURL": oauth2?.authURL,
    "spec.auth.oauth2.tokenURL": oauth2?.tokenURL,
    "spec.auth.oauth2.revocationURL": oauth2?.revocationURL,
  };
}

export const headerSlot = (name: string) => `header:${name}`;

/** The slots are the Go operator's names for these credentials. */
export function uses(spec: Spec): CredentialUse[] {
  const { apiKey, customHeaders = [], oauth2 } = spec.auth;
  const destinations = Object.values(urls(spec)).filter((url) => url !== undefined);
  const use = (slot: string, field: string, { name, key }: { name: string; key: string }): CredentialUse => ({
    slot,
    field: `spec.auth.${field}`,
    name,
    key,
    destinations,
    form: oauth2 ? "text" : "header",
  });
  if (apiKey) return [use("apiKey", "apiKey.secretRef", apiKey.secretRef)];
  if (oauth2) return [use("oauth2ClientSecret", "oauth2.clientSecretRef", oauth2.clientSecretRef)];
  return customHeaders.map(({ name, secretRef }, at) =>
    use(headerSlot(name), `customHeaders[${at}].secretRef`, secretRef),
  );
}
