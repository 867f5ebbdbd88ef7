import type { FakeJob, Tags } from "../things.ts";
import { organizationOf } from "./organizations.ts";
import { json, NOT_FOUND, type Routes, say } from "./protocol.ts";
import { may } from "./roles.ts";

const PARAMETERS = ["status", "tags", "ids", "limit"];
const STATUSES = ["pending", "running", "succeeded", "canceling", "canceled", "failed", "unknown"];
const INVALID_QUERY = say(400, "Invalid query parameters.");

export function effectiveTags(tags: Tags): Tags {
  return tags.scope === "user" ? { owner: "", ...tags } : { ...tags, scope: "organization", owner: "" };
}

function readFilter(text: string) {
  const query = new URLSearchParams(text);
  const limit = query.get("limit") ?? "50";
  if (!/^\d+$/.test(limit) || [...query.keys()].some((name) => !PARAMETERS.includes(name)))
    throw INVALID_QUERY;
  let tags: [string, string][];
  try {
    tags = Object.entries(JSON.parse(query.get("tags") ?? "{}"));
  } catch {
    throw INVALID_QUERY;
  }
  if (
    query
      .get("status")
      ?.split(",")
      .some((status) => !STATUSES.includes(status))
  )
    throw say(500, "Internal error fetching provisioner jobs.");
  const listed = (name: string, value: string) => query.get(name)?.split(",").includes(value) ?? true;
  const matches = (job: FakeJob) =>
    listed("status", job.status) &&
    listed("ids", job.id) &&
    tags.every(([name, value]) => job.tags[name] === value);
  return { limit: Number(limit) || Infinity, matches };
}

export const jobRoutes: Routes = {
  "GET /organizations/*/provisionerjobs": (context) => {
    const { db, request } = context;
    const organization = organizationOf(context);
    if (!may(context.user(), "read", "provisioner_jobs", organization.id)) throw NOT_FOUND;
    const { limit, matches } = readFilter(request.query);
    const queue = db.jobs.filter((job) => job.status === "pending");
    const found = db.jobs.filter((job) => job.organization_id === organization.id && matches(job));
    const view = (job: FakeJob) => {
      const { madeBy: _madeBy, caller: _caller, ...fields } = job;
      const place = { queue_position: queue.indexOf(job) + 1, queue_size: queue.length };
      return { ...fields, ...place, type: "workspace_build", file_id: job.id, input: {}, metadata: {} };
    };
    return json(200, found.reverse().slice(0, limit).map(view));
  },
};
