// The template as the ledger sees it. Its versions cannot be deleted, and go with it.
import { getOrganization } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { failureResult } from "../../src/controller/results.ts";
import { loadLedger } from "../../src/controller/stored-ledger.ts";
import type { Result } from "../../src/kube/conditions.ts";
import { statusParser } from "../../src/kube/parse.ts";
import { asFailure, Unproven } from "../../src/ledger/failure.ts";
import type { Observed } from "../../src/ledger/input.ts";
import { routes, type Template, unless } from "./api.ts";
import { resource, Status, Versions } from "./schema.ts";

const HAS_WORKSPACES = "All workspaces must be deleted before a template can be removed.";

export const parseStatus = statusParser(Status);

export function asObserved(remote: Template): Observed<Template> {
  const { id, name, organization_id, display_name } = remote;
  return { id, name, organizationID: organization_id, displayName: display_name, remote };
}

/** Coder lists deprecated templates only when it is asked for those alone. */
async function list(coder: CoderClient, organization = ""): Promise<Observed<Template>[]> {
  const read = (query?: string) => coder.read({ ...routes.list, params: [organization], query });
  const lists = await Promise.all([read(), read("q=deprecated:true")]);
  return lists.flatMap((templates) => templates ?? []).map(asObserved);
}

export const external: ExternalResource<Template> = {
  owner: resource,
  noun: "template",
  reasons: {
    creating: "CreatingTemplate",
    nameInUse: "NameConflict",
    coderFailed: "CoderUnavailable",
    nameAdvice: "Import it with the annotation coder.com/import-id, or choose another spec.name.",
    role: "organization-template-admin",
  },
  permission: { resourceType: "template", inOrganization: true },
  retainsByDefault: true,
  list,
  async survey(coder, organizationName = "") {
    const { id } = await getOrganization(coder, organizationName);
    return { organizationID: id, listed: await list(coder, id) };
  },
  // A template that is deprecated between the two lists is in neither.
  get: async (coder, { id }) => asObserved(await coder.read({ ...routes.get, params: [id] })),
  async delete(coder, { id }) {
    if (await coder.write(unless({ ...routes.delete, params: [id] }, 400, HAS_WORKSPACES))) return;
    throw new Unproven("Rejected", "It still has workspaces, and is deleted once people have deleted those");
  },
  readLedger: (object) => loadLedger(parseStatus(object)),
  fencedFields: Object.keys(Versions.properties),
};

/** What one part of a sync has come to. */
export interface Part {
  /** The status fields that it changes. */
  versions?: Versions;
  /** Undefined if that part is as the spec asks. */
  result?: Result;
}

/** A call that fails holds up only its own part. */
export function orFailure<P extends Part | Part[]>(part: Promise<P>): Promise<P | Part> {
  return part.catch((error: unknown) => ({ result: failureResult(asFailure(error), external.reasons) }));
}
