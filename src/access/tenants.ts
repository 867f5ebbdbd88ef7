// Which other namespaces a control plane admits, and to what.
import { type Static, Type } from "@sinclair/typebox";
import { duration, durationMs } from "../kube/duration.ts";
import { PROVISIONER } from "../kube/kinds.ts";
import { block, flag, list, namespaceName, objectName, oneOf, optional, text } from "../kube/schema.ts";
import type { StoredRecord } from "../ledger/record.ts";
import type { ControlPlane } from "./control-plane.ts";

const DEFAULT_ORGANIZATION = "default";
const DEFAULT_REVOCATION_LIMIT = "1h";

function tenantEntry(kinds?: string[]) {
  const kind = kinds ? oneOf(kinds, "A kind.") : text("A kind.");
  return block("What some namespaces may do. One entry must allow all that an object asks for.", {
    namespaces: list("The namespaces, by name.", namespaceName("A namespace."), {
      minItems: 1,
      maxItems: 256,
    }),
    kinds: optional(
      list(`Their objects' kinds. Defaults to \`${PROVISIONER.kind}\`.`, kind, { maxItems: 32 }),
    ),
    organizations: optional(
      list(
        `The organizations in which they may act. Defaults to \`${DEFAULT_ORGANIZATION}\`.`,
        Type.String({ minLength: 1, maxLength: 128 }),
        { maxItems: 64 },
      ),
    ),
    tags: optional(
      Type.Record(Type.String(), Type.Array(Type.String()), {
        description: "The values that each tag of a pool may have. A pool may have no other tag.",
      }),
    ),
    anyTags: optional(
      flag(
        "Admits untagged pools, any tags, and templates. Such a tenant can reach every job of its organizations.",
      ),
    ),
    aiProviders: optional(
      list(
        "The CoderAIProviders in the control plane's namespace that their chat models may use, by name.",
        objectName("A CoderAIProvider."),
        { maxItems: 64 },
      ),
    ),
    allowImports: optional(
      flag("Lets their objects take over what exists in Coder, by `coder.com/import-id`."),
    ),
  });
}
export type TenantEntry = Static<ReturnType<typeof tenantEntry>>;

/** With `kinds`, the API server refuses a mistyped kind. */
export function tenantFields(kinds?: string[]) {
  return {
    tenants: list("The other namespaces whose objects may use this control plane.", tenantEntry(kinds), {
      maxItems: 256,
    }),
    tenantRevocationLimit: duration(
      "How long a tenant's key may go on working once its admission or its object is gone, whatever the tenant " +
        `does. Defaults to \`${DEFAULT_REVOCATION_LIMIT}\`.`,
    ),
  };
}

/** What an object asks of a control plane in another namespace. */
export interface Claim {
  /** Left out for what belongs to the whole deployment. */
  organizationName?: string;
  /** The tags of the jobs that it can reach. An empty map claims untagged jobs, which are everybody's. */
  tags?: Readonly<Record<string, string>>;
  /** Why no entry can admit the spec. */
  unfit?: string;
}

/** The entries that name this namespace. */
export function entriesFor(plane: ControlPlane | undefined, namespace: string): TenantEntry[] {
  return plane?.spec?.tenants?.filter(({ namespaces }) => namespaces.includes(namespace)) ?? [];
}

export function admitsKind({ kinds = [PROVISIONER.kind] }: TenantEntry, kind: string): boolean {
  return kinds.includes(kind);
}

/** Coder ignores the case of a name, but only `default` in lower case stands for its default organization. */
function sameOrganization(listed: string, wanted: string): boolean {
  const isAlias = [listed, wanted].includes(DEFAULT_ORGANIZATION);
  return isAlias ? listed === wanted : listed.toLowerCase() === wanted.toLowerCase();
}

/** A daemon takes every job whose tags are among its own, so each of its tags must be on the list. */
function checkTags({ tags: listed = {}, anyTags }: TenantEntry, tags: Claim["tags"]): string | undefined {
  if (!tags || anyTags) return undefined;
  // Coder leaves out empty values, and adds `scope: organization` by itself.
  const applied = Object.entries(tags).filter(
    ([name, value]) => value !== "" && !(name === "scope" && value === "organization"),
  );
  const [name, value] =
    applied.find(([name, value]) => !(Object.hasOwn(listed, name) && listed[name]?.includes(value))) ?? [];
  if (name !== undefined) return `the tag ${JSON.stringify(`${name}=${value}`)}`;
  // Coder overwrites `owner`, and any `scope` but `user`, so these two may leave a daemon untagged.
  const isTagged = applied.some(([name]) => name !== "scope" && name !== "owner");
  return isTagged ? undefined : "untagged jobs, for which it needs anyTags";
}

/** What the claim asks for beyond this entry. Undefined if the entry admits it. */
export function excessOver(entry: TenantEntry, { organizationName, tags }: Claim): string | undefined {
  const { organizations = [DEFAULT_ORGANIZATION] } = entry;
  if (
    organizationName !== undefined &&
    !organizations.some((each) => sameOrganization(each, organizationName))
  )
    return `organization ${JSON.stringify(organizationName)}`;
  return checkTags(entry, tags);
}

export function entriesAdmitting(
  plane: ControlPlane | undefined,
  namespace: string,
  kind: string,
  claim: Claim,
): TenantEntry[] {
  return entriesFor(plane, namespace).filter(
    (entry) => admitsKind(entry, kind) && excessOver(entry, claim) === undefined,
  );
}

/**
 * Whether the control plane no longer admits what a tenant's object of that kind has on record. One that is gone
 * withdraws nothing: it may be back soon, and without it nothing can be revoked.
 */
export function hasWithdrawn(
  plane: ControlPlane | undefined,
  ownerNamespace: string,
  kind: string,
  { organizationName, tags }: StoredRecord,
): boolean {
  return (
    plane !== undefined &&
    entriesAdmitting(plane, ownerNamespace, kind, { organizationName, tags }).length === 0
  );
}

export function revocationLimitMs(plane: ControlPlane | undefined): number {
  return durationMs(plane?.spec?.tenantRevocationLimit ?? DEFAULT_REVOCATION_LIMIT);
}
