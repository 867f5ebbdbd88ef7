// The routes of Coder's API that every kind needs. A kind's own routes are in its folder.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "./client.ts";
import { anonymous, answers } from "./operation.ts";
import { Flag, NonEmpty, Text, type Wire } from "./wire.ts";

export const BuildInfo = Type.Object({
  version: Text,
  deployment_id: NonEmpty,
  workspace_proxy: Type.Optional(Flag),
});
export type BuildInfo = Wire<typeof BuildInfo>;

export const Organization = Type.Object({
  id: NonEmpty,
  name: Text,
  is_default: Flag,
});
export type Organization = Wire<typeof Organization>;

export interface PermissionCheck {
  readonly action: "create" | "read" | "update" | "delete" | "share";
  readonly resourceType: string;
  /** Coder takes this as given, so a name in its place matches nothing. */
  readonly organizationID?: string;
  readonly anyOrganization?: boolean;
}

export const routes = {
  buildInfo: anonymous(answers("GET /buildinfo", 200, BuildInfo)),
  authCheck: answers("POST /authcheck", 200, Type.Record(Text, Flag)),
  organization: answers("GET /organizations/{org}", 200, Organization),
};

export function buildInfo(coder: CoderClient): Promise<BuildInfo> {
  return coder.read(routes.buildInfo);
}

/** What the token's roles allow. Licences play no part in the answer. */
export function can<Label extends string>(
  coder: CoderClient,
  checks: Record<Label, PermissionCheck>,
): Promise<Readonly<Record<Label, boolean>>> {
  const asked = Object.entries<PermissionCheck>(checks).map(([label, check]) => {
    const { action, resourceType, organizationID, anyOrganization } = check;
    const object = { resource_type: resourceType, organization_id: organizationID, any_org: anyOrganization };
    return [label, { action, object }] as const;
  });
  const answersAll = (json: unknown): json is Record<Label, boolean> =>
    routes.authCheck.shape(json) && asked.every(([label]) => Object.hasOwn(json, label));
  return coder.read({ ...routes.authCheck, shape: answersAll, body: { checks: Object.fromEntries(asked) } });
}

/** By ID this can also find a deleted organization, which looks no different. */
export function getOrganization(coder: CoderClient, nameOrID: string): Promise<Organization> {
  return coder.read({ ...routes.organization, params: [nameOrID] });
}
