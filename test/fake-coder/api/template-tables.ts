// What the fake stores of templates, and the look-ups that their routes share.
import type { WireResponse } from "../../../src/coder/transport.ts";
import type { Tags, Thing } from "../things.ts";
import { type Context, NOT_FOUND, say } from "./protocol.ts";
import { may } from "./roles.ts";

export interface FakeFile extends Thing {
  digest: string;
  userID: string;
  /** The plain files of the archive, by path. */
  files: Record<string, Buffer>;
}

export interface FakeTemplate extends Thing {
  organization_id: string;
  name: string;
  active_version_id: string;
  settings: Record<string, any>;
  /** Roles by ID. */
  groups: Record<string, string>;
  users: Record<string, string>;
  /** A test sets this. Any workspace blocks the delete. */
  workspaces: number;
  deleted: boolean;
}

export interface FakeTemplateVersion extends Thing {
  organization_id: string;
  template_id: string | undefined;
  name: string;
  message: string;
  archived: boolean;
  files: FakeFile["files"];
  tags: Tags;
  variables: { name: string; value: string; default_value: string; required: boolean; sensitive: boolean }[];
  /** When a provisioner took its import. Undefined while none matches. */
  startedAt: number | undefined;
  /** How its import ends, if it fails. */
  failure: { error: string; error_code?: string; log: string[] } | undefined;
}

/** The template whose ID the path starts with. Only a role shows one here, and never its access list. */
export function templateOf({ db, user, params: [id] }: Context): FakeTemplate {
  const caller = user();
  const found = db.rows.template.find((each) => each.id === id && !each.deleted);
  if (!found || !may(caller, "read", "template", found.organization_id)) throw NOT_FOUND;
  return found;
}

/** Someone who may only read a template is stopped by Coder's database layer, so the refusal is a 500. */
export function templateToChange(context: Context, action: string, refusal: WireResponse): FakeTemplate {
  const template = templateOf(context);
  if (!may(context.user(), action, "template", template.organization_id)) throw refusal;
  return template;
}

export const nameInUse = (message: string) =>
  say(409, message, { validations: [{ field: "name", detail: "It must be unique." }] });
