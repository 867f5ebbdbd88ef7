// Takes the wanted version one step on: upload the source, create the version, or see how its import stands.
import { hash } from "node:crypto";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import type { Connection } from "../../src/controller/connections.ts";
import { explainRefusal } from "../../src/controller/external.ts";
import { kubectl, STALLED_RECHECK_MS } from "../../src/controller/results.ts";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { getVersion, routes, type Template, unless, type Version } from "./api.ts";
import { REIMPORT_ANNOTATION, type WantedVersion } from "./checks.ts";
import { causeOf } from "./import-failure.ts";
import type { LatestVersion, Versions } from "./schema.ts";
import { archiveOf } from "./source.ts";
import { external, orFailure, type Part } from "./templates.ts";
import type { VariableValue } from "./variables.ts";

const NO_TEMPLATE = "00000000-0000-0000-0000-000000000000";
const SOONEST_POLL_MS = 2000;
const LATEST_POLL_MS = 30_000;
const STATES: Record<string, LatestVersion["import"]> = {
  pending: "Pending",
  succeeded: "Succeeded",
  failed: "Failed",
  canceled: "Failed",
};

export interface ImportInput {
  parent: KubeObject;
  now: number;
  connection: Connection;
  organizationID: string;
  /** Undefined for a first version, from which the template is then created. */
  template?: Template;
  wanted: WantedVersion;
  stored: Versions;
}

/** A first version has no template to be found in, so only status knows it. Each can start one template only. */
export async function findFirstVersion(coder: CoderClient, { latestVersion }: Versions, name: string) {
  if (latestVersion?.name !== name || !latestVersion.id) return undefined;
  const found = await attempt(getVersion(coder, latestVersion.id));
  if (!(found instanceof CoderError))
    return (found.template_id ?? NO_TEMPLATE) === NO_TEMPLATE ? found : undefined;
  if (found.kind === "absent") return undefined;
  throw found;
}

const importing = (message: string, requeueAfterMs = SOONEST_POLL_MS): Result => ({
  ...reconciling("Importing", message),
  requeueAfterMs,
});

function failed({ parent, template }: ImportInput, latestVersion: LatestVersion): Part {
  const { name, id, failure } = latestVersion;
  const log = `curl -H "Coder-Session-Token: $CODER_SESSION_TOKEN" "$CODER_URL/api/v2/templateversions/${id}/logs"`;
  const retry = kubectl(parent, "annotate", `${REIMPORT_ANNOTATION}=$(date +%s) --overwrite`);
  const message = [
    `Version ${name} could not be imported. ${failure}.`,
    template ? "The last good version keeps serving." : "The template is created once an import succeeds.",
    id
      ? `To see the log, run: ${log} .`
      : "`coder templates push` with the same files shows Coder's details.",
    `Correct the source or the variables. To try the same again, run: ${retry}`,
  ].join(" ");
  const result = { ...stalled("ImportFailed", message), requeueAfterMs: STALLED_RECHECK_MS };
  return { versions: { latestVersion }, result };
}

/** The source can compute further tags from any variable, so only the values from the spec are shown. */
function describeTags({ job }: Version, { tags }: WantedVersion): string {
  const names = Object.keys(job.tags ?? {}).filter(
    (name) => tags[name] || (name !== "scope" && name !== "owner"),
  );
  const each = names
    .sort()
    .map((name) => (tags[name] ? `${name}=${tags[name]}` : `${name} (from the source)`));
  return each.length > 0 ? `the tags ${each.join(", ")}` : "no tags";
}

function progressOf({ now, wanted }: ImportInput, version: Version): Result {
  // A long import is looked at less and less often.
  const ageMs = now - Date.parse(version.job.created_at) || 0;
  const requeueAfterMs = Math.min(Math.max(ageMs / 4, SOONEST_POLL_MS), LATEST_POLL_MS);
  if (version.job.status !== "pending" || version.matched_provisioners?.available !== 0)
    return importing(`Coder is importing version ${version.name}.`, requeueAfterMs);
  const message =
    `Version ${version.name} waits for a provisioner that takes jobs with ${describeTags(version, wanted)}. ` +
    "Start one in its organization, or correct spec.provisionerTags. Coder gives up after 30 minutes.";
  return { ...reconciling("NoMatchingProvisioner", message), requeueAfterMs };
}

async function report(input: ImportInput, version: Version): Promise<Part> {
  const { name, id, job } = version;
  const latestVersion = { name, id, import: STATES[job.status] ?? "Running" };
  if (latestVersion.import === "Succeeded") return { versions: { latestVersion } };
  if (latestVersion.import !== "Failed")
    return { versions: { latestVersion }, result: progressOf(input, version) };
  const known = input.stored.latestVersion;
  if (known?.id === id && known.failure) return failed(input, known);
  // The failure is reported also if its log cannot be read.
  const log = await attempt(input.connection.coder.read({ ...routes.log, params: [id] }));
  const lines = log instanceof CoderError ? [] : (log ?? []).map(({ output }) => output);
  return failed(input, { ...latestVersion, failure: causeOf(job, lines, input.wanted.files) });
}

/**
 * Coder gives a variable that is left out the active version's value, so defaults are sent too. A collection is left
 * out where that changes nothing, since Coder takes what is sent for a string while it works out the version's tags.
 * Coder looks at the active version only when the import starts, and by then that may be the desired one.
 */
async function valuesToSend({ connection, template, wanted, stored }: ImportInput): Promise<VariableValue[]> {
  const read = template && wanted.defaults.some(({ isCollection }) => isCollection);
  const ids = new Set(
    read ? [template.active_version_id, stored.desiredVersion?.id ?? template.active_version_id] : [],
  );
  const lists = await Promise.all(
    [...ids].map((id) => connection.coder.read({ ...routes.variables, params: [id] })),
  );
  const inherited = lists.flatMap((variables) => variables ?? []);
  const needed = wanted.defaults.filter(
    ({ name, value, isCollection }) =>
      !isCollection || inherited.some((each) => each.name === name && each.value !== value),
  );
  return [...wanted.variables, ...needed].map(({ name, value }) => ({ name, value }));
}

async function createVersion(input: ImportInput, fileID: string): Promise<Part> {
  const { parent, connection, organizationID, template, wanted } = input;
  const { name, tags, secrets } = wanted;
  const body = {
    name,
    message: `From CoderTemplate ${parent.metadata.namespace}/${parent.metadata.name}`,
    template_id: template?.id,
    storage_method: "file",
    provisioner: "terraform",
    file_id: fileID,
    tags,
    user_variable_values: await valuesToSend(input),
  };
  const create = unless(
    { ...routes.createVersion, params: [organizationID], body, secrets },
    404,
    "File not found.",
  );
  const { coder } = connection;
  const answer = await attempt(
    explainRefusal(coder.write(create), external, coder, "create", organizationID),
  );
  const result = importing(`Coder is importing version ${name}.`);
  if (!answer) return { versions: { upload: undefined }, result };
  // Even a version that is imported at once is not active yet.
  if (!(answer instanceof CoderError)) return { result, ...(await report(input, answer)) };
  // An earlier create of ours has landed, and the next sync finds it by its name.
  if (answer.kind === "conflict") return { result };
  if (answer.detail === "rejected")
    return failed(input, { name, import: "Rejected", failure: answer.message });
  throw answer;
}

async function upload({ connection, wanted }: ImportInput, digest: string): Promise<Part> {
  const archive = { contentType: "application/x-tar", bytes: await archiveOf(wanted.files) };
  const { hash: fileID } = await connection.coder.write({ ...routes.upload, upload: archive });
  return {
    versions: { upload: { digest, fileID } },
    result: importing(`Coder is importing version ${wanted.name}.`),
  };
}

/** `found` is the version with the wanted name, if Coder has one. */
export async function advanceImport(input: ImportInput, found: Version | undefined): Promise<Part> {
  const { connection, wanted, stored } = input;
  if (found) return report(input, found);
  if (stored.latestVersion?.name === wanted.name && stored.latestVersion.import === "Rejected")
    return failed(input, stored.latestVersion);
  const digest = hash("sha256", `${connection.deploymentID} ${wanted.digest}`).slice(0, 32);
  const step =
    stored.upload?.digest === digest ? createVersion(input, stored.upload.fileID) : upload(input, digest);
  const { versions, result } = await orFailure(step);
  return { versions: { latestVersion: { name: wanted.name, import: "Uploading" }, ...versions }, result };
}
