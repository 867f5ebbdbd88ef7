import type { Database } from "../database.ts";
import type { FakeLicense, Feature } from "../things.ts";
import {
  type Body,
  FORBIDDEN,
  json,
  listOrNull,
  readBody,
  required,
  type Routes,
  say,
  validate,
} from "./protocol.ts";
import { may } from "./roles.ts";

const FEATURES: Feature[] = [
  "external_provisioner_daemons",
  "aibridge",
  "workspace_proxy",
  "multiple_organizations",
  "template_rbac",
  "advanced_template_scheduling",
  "access_control",
];
const SIGNATURE = "signed-for-the-fake";

/** A licence that any FakeCoder accepts. Its `jti` becomes the `uuid` of the upload. */
export function fakeLicense({
  jti = "11111111-1111-4111-a111-111111111111",
  features = FEATURES,
} = {}): string {
  const claims = { jti, features: Object.fromEntries(features.map((feature) => [feature, 1])) };
  const parts = [{ alg: "EdDSA", typ: "JWT" }, claims].map((part) => Buffer.from(JSON.stringify(part)));
  return `${parts.map((part) => part.toString("base64url")).join(".")}.${SIGNATURE}`;
}

const view = ({ serial, claims, created_at }: FakeLicense) => ({
  id: serial,
  uuid: claims.jti,
  uploaded_at: created_at,
  claims,
});

function recomputeFeatures(db: Database): void {
  for (const name of FEATURES)
    db.features[name] = db.rows.license.some(({ claims }) => claims.features[name]);
}

export const deploymentRoutes: Routes = {
  "GET /buildinfo": ({ db, request }) =>
    json(200, {
      version: db.settings.version,
      deployment_id: db.deploymentID,
      dashboard_url: request.origin,
      external_url: "https://github.com/coder/coder",
      provisioner_api_version: "1.16",
      upgrade_message: "",
      workspace_proxy: false,
      telemetry: false,
    }),

  "GET /entitlements": ({ db }) => {
    const state = (enabled: boolean) => ({ entitlement: enabled ? "entitled" : "not_entitled", enabled });
    return json(200, {
      features: Object.fromEntries(FEATURES.map((name) => [name, state(db.features[name])])),
      warnings: [],
      errors: [],
      has_license: db.rows.license.length > 0 || FEATURES.some((name) => db.features[name]),
      trial: false,
      require_telemetry: false,
      refreshed_at: db.timestamp(),
    });
  },

  "POST /authcheck": (context) => {
    const user = context.user();
    const { checks = {} } = readBody(context, { checks: "object" });
    const answers = Object.entries<Body>(checks).map(([label, { action, object = {} }]) => {
      const { resource_type: type, resource_id, organization_id, any_org } = object;
      if (!type) throw say(400, `Object's "resource_type" field must be defined for key "${label}".`);
      if (resource_id) throw say(400, `Object type "${type}" does not support "resource_id" field.`);
      const places = any_org ? ["", ...Object.keys(user.memberships)] : [organization_id];
      return [label, places.some((place) => may(user, action, type, place))];
    });
    return json(200, Object.fromEntries(answers));
  },

  "GET /licenses": ({ db, user }) =>
    json(200, listOrNull(db, may(user(), "read", "license") ? db.rows.license.map(view) : [])),

  "POST /licenses": (context) => {
    const { db, actor } = context;
    if (!may(context.user(), "create", "license")) throw FORBIDDEN;
    const body = readBody(context, { license: "string" });
    validate(body, required(body, "license"));
    const [, payload = "", signature] = db.secret(body.license).split(".");
    if (signature !== SIGNATURE) throw say(400, "Invalid license");
    const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
    if (db.rows.license.some((known) => known.claims.jti === claims.jti)) {
      throw say(500, "Unable to add license to database");
    }
    const added = db.insert(actor, "license", { ...db.stamp(actor), serial: ++db.licenseSerial, claims });
    recomputeFeatures(db);
    return json(201, view(added));
  },

  "DELETE /licenses/*": ({ db, actor, user, params: [serial = ""] }) => {
    const allowed = may(user(), "delete", "license");
    if (!/^\d+$/.test(serial)) throw say(404, "License ID must be an integer");
    if (!allowed) throw FORBIDDEN;
    const license = db.rows.license.find((known) => known.serial === Number(serial));
    if (!license) throw say(404, "Unknown license ID");
    db.remove(actor, "license", license);
    recomputeFeatures(db);
    return { status: 200, text: "" };
  },
};
