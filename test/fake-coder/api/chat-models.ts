import type { Database } from "../database.ts";
import type { Thing } from "../things.ts";
import { accessListRoutes } from "./access-lists.ts";
import { organizationOf } from "./organizations.ts";
import {
  type Body,
  type Context,
  FORBIDDEN,
  json,
  NO_CONTENT,
  NOT_FOUND,
  readBody,
  type Routes,
  say,
} from "./protocol.ts";
import { may } from "./roles.ts";

export interface FakeChatModel extends Thing {
  organization_id: string;
  ai_provider_id: string;
  model: string;
  display_name: string;
  enabled: boolean;
  is_default: boolean;
  context_limit: number;
  compression_threshold: number;
  model_config?: Body;
  updated_at: string;
  userIDs: Set<string>;
  groupIDs: Set<string>;
}

const BASE = "/organizations/*/chats/models";
const FIELDS = {
  ai_provider_id: "string",
  model: "string",
  display_name: "string",
  enabled: "boolean",
  is_default: "boolean",
  context_limit: "integer",
  compression_threshold: "integer",
  model_config: "object",
} as const;

const view = ({
  userIDs: _users,
  groupIDs: _groups,
  madeBy: _by,
  caller: _caller,
  ...shown
}: FakeChatModel) => shown;

function open(context: Context) {
  const { id } = organizationOf(context);
  const user = context.user();
  const can = (action: string) => may(user, action, "chat_model_config", id);
  const all = context.db.rows["chat-model"].filter((model) => model.organization_id === id);
  const shared = ({ userIDs, groupIDs }: FakeChatModel) =>
    userIDs.has(user.id) || (groupIDs.has(id) && id in user.memberships);
  return { organizationID: id, can, all, visible: can("read") ? all : all.filter(shared) };
}

function modelOf(context: Context, action?: string): FakeChatModel {
  const { can, visible } = open(context);
  const model = visible.find(({ id }) => id === context.params[1]);
  if (!model || (action && !can(action))) throw NOT_FOUND;
  return model;
}

function check(db: Database, sent: Body, whole: Body): void {
  if (!whole.ai_provider_id) throw say(400, "AI provider ID is required.");
  if (!whole.model?.trim()) throw say(400, "Model is required.");
  if (!(whole.context_limit > 0)) throw say(400, "Context limit is required.");
  if (sent.compression_threshold < 0 || sent.compression_threshold > 100)
    throw say(400, "Invalid compression threshold.");
  // What Coder answers here is not confirmed, so the fake is as strict as it could be.
  if (
    sent.ai_provider_id &&
    !db.rows.provider.some(({ id, enabled }) => id === sent.ai_provider_id && enabled)
  )
    throw say(412, "AI provider is not configured.");
}

/** Coder moves the default by itself, so this is nobody's update of the other models. */
function keepOneDefault(context: Context, chosen?: FakeChatModel): void {
  const { all } = open(context);
  const holder = chosen?.is_default ? chosen : (all.find((each) => each.is_default) ?? all[0]);
  for (const model of all.filter((each) => each.is_default !== (each === holder)))
    Object.assign(model, { is_default: model === holder, updated_at: context.db.timestamp() });
}

export const chatModelRoutes: Routes = {
  [`GET ${BASE}`]: (context) =>
    json(200, { models: open(context).visible.map(view), providers: [], unsupported_providers: [] }),

  [`GET ${BASE}/*`]: (context) => json(200, view(modelOf(context))),

  [`POST ${BASE}`]: (context) => {
    const { db, actor } = context;
    const { organizationID, can } = open(context);
    if (!can("create")) throw FORBIDDEN;
    const sent = readBody(context, FIELDS);
    check(db, sent, sent);
    const model = db.insert(actor, "chat-model", {
      ...db.stamp(actor),
      display_name: "",
      enabled: true,
      is_default: false,
      compression_threshold: 70,
      ...sent,
      organization_id: organizationID,
      updated_at: db.timestamp(),
      userIDs: new Set(),
      groupIDs: new Set([organizationID]),
    } as FakeChatModel);
    keepOneDefault(context, model);
    return json(201, view(model));
  },

  [`PATCH ${BASE}/*`]: (context) => {
    const { db, actor } = context;
    const model = modelOf(context, "update");
    const sent = readBody(context, FIELDS);
    check(db, sent, { ...model, ...sent });
    db.update(actor, "chat-model", model, { ...sent, display_name: sent.display_name || model.display_name });
    keepOneDefault(context, model);
    return json(200, view(model));
  },

  [`DELETE ${BASE}/*`]: (context) => {
    context.db.remove(context.actor, "chat-model", modelOf(context, "delete"));
    keepOneDefault(context);
    return NO_CONTENT;
  },

  ...accessListRoutes(BASE, "chat-model", "chat model", (context) => modelOf(context, "share")),
};
