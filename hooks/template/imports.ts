// Decides the wanted version's next step: upload the source, create the version, or look at its import again.
import { hash } from "node:crypto";
import { kubectl, STALLED_RECHECK_MS } from "../../src/controller/results.ts";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Template, Version } from "./api.ts";
import { REIMPORT_ANNOTATION, type WantedVersion } from "./checks.ts";
import type { Plan, Step } from "./plan.ts";
import type { LatestVersion, Versions } from "./schema.ts";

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
  deploymentID: string | undefined;
  organizationID: string;
  /** Undefined for a first version, from which the template is then created. */
  template?: Template;
  wanted: WantedVersion;
  stored: Versions;
}

const importing = (name: string, requeueAfterMs = SOONEST_POLL_MS): Result => ({
  ...reconciling("Importing", `Coder is importing version ${name}.`),
  requeueAfterMs,
});

export function failed({ parent, template }: ImportInput, latestVersion: LatestVersion): Plan {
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
    return importing(version.name, requeueAfterMs);
  const message =
    `Version ${version.name} waits for a provisioner that takes jobs with ${describeTags(version, wanted)}. ` +
    "Start one in its organization, or correct spec.provisionerTags. Coder gives up after 30 minutes.";
  return { ...reconciling("NoMatchingProvisioner", message), requeueAfterMs };
}

function planProgress(input: ImportInput, version: Version): Plan {
  const { name, id, job } = version;
  const latestVersion = { name, id, import: STATES[job.status] ?? "Running" };
  if (latestVersion.import === "Succeeded") return { versions: { latestVersion } };
  if (latestVersion.import !== "Failed")
    return { versions: { latestVersion }, result: progressOf(input, version) };
  const known = input.stored.latestVersion;
  return known?.id === id && known.failure
    ? failed(input, known)
    : { step: { type: "readLog", input, version } };
}

/** `found` is the version with the wanted name, if Coder has one. */
export function planImport(input: ImportInput, found: Version | undefined): Plan {
  if (found) return planProgress(input, found);
  const { latestVersion, upload } = input.stored;
  const { name } = input.wanted;
  if (latestVersion?.name === name && latestVersion.import === "Rejected")
    return failed(input, latestVersion);
  const digest = hash("sha256", `${input.deploymentID} ${input.wanted.digest}`).slice(0, 32);
  const step: Step =
    upload?.digest === digest
      ? { type: "createVersion", input, fileID: upload.fileID }
      : { type: "upload", input, digest };
  // This result stands even if the new version is imported at once, since it is not active yet.
  return { versions: { latestVersion: { name, import: "Uploading" } }, result: importing(name), step };
}
