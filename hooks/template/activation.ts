// Decides which version is active, and keeps it so.
import type { CoderClient } from "../../src/coder/client.ts";
import { type Condition, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { getVersion, routes, type Template, type Version } from "./api.ts";
import type { Versions } from "./schema.ts";
import type { Part } from "./templates.ts";

export interface ObservedVersions {
  active: { id: string; name: string };
  /** The version for the present source. */
  latest: Version | undefined;
  /** The name in `spec.activeVersion`, and the version that has it. */
  pin?: { name: string; version: Version | undefined; isLatest: boolean };
}

interface Activation extends Part {
  versions: Versions;
  /** The ID of the version to make active now. */
  promote?: string;
}

/** If the pin names the latest version, that version's import already says how it stands. */
function checkPin({ pin }: ObservedVersions): Result | undefined {
  const status = pin?.version?.job.status;
  if (!pin || pin.isLatest || status === "succeeded") return undefined;
  const flaw = status ? `its import is ${status}` : "the template has no version of that name";
  const advice = "`coder templates versions list` shows the names. The active version stays as it is.";
  return stalled("PinnedVersionUnavailable", `spec.activeVersion names ${pin.name}, but ${flaw}. ${advice}`);
}

/**
 * A new choice is stored before it is carried out, so that our own promotion is never taken for a person's. So is
 * the note of a person's promotion, which would otherwise be lost with a lost response.
 */
export function planActivation(observed: ObservedVersions, stored: Versions, now: number): Activation {
  const { active, latest, pin } = observed;
  const candidate = pin ? pin.version : latest;
  const desired =
    candidate?.job.status === "succeeded"
      ? { name: candidate.name, id: candidate.id }
      : stored.desiredVersion;
  const isNewChoice = desired?.id !== stored.desiredVersion?.id;
  const known = [desired, stored.desiredVersion, stored.activeVersion];
  const isOverridden = stored.desiredVersion !== undefined && !known.some((each) => each?.id === active.id);
  const earlierNote = isNewChoice ? undefined : stored.overriddenVersion;
  const versions = {
    activeVersion: active,
    desiredVersion: desired,
    overriddenVersion: isOverridden ? { ...active, noticedAt: timestamp(now) } : earlierNote,
  };
  const result = checkPin(observed);
  if (!desired || desired.id === active.id) return { versions, result };
  if (!isNewChoice && !isOverridden) return { versions, result, promote: desired.id };
  const waiting = reconciling("ActivatingVersion", `Making version ${desired.name} active.`);
  return { versions, result: result ?? { ...waiting, requeueAfterMs: 1000 } };
}

export async function activate(coder: CoderClient, template: Template, plan: Activation): Promise<Part> {
  const { promote: id, versions, result } = plan;
  if (!id) return plan;
  if ((await getVersion(coder, id)).archived) await coder.write({ ...routes.unarchive, params: [id] });
  await coder.write({ ...routes.promote, params: [template.id], body: { id } });
  return { versions: { ...versions, activeVersion: versions.desiredVersion }, result };
}

/** It stays until another version is desired. */
export function overrideConditions({
  overriddenVersion: theirs,
  desiredVersion: ours,
}: Versions): Condition[] {
  if (!theirs) return [];
  const message =
    `Version ${theirs.name} was made active in Coder, which was noticed at ${theirs.noticedAt}. It is kept, but version ` +
    `${ours?.name} is put back in its place. To use it, set spec.activeVersion to ${theirs.name}.`;
  return [{ type: "ChangedInCoder", status: "True", reason: "VersionPutBack", message }];
}
