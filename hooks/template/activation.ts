// Decides which version is to be active, and when to promote it or put it back.
import { type Condition, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import type { Version } from "./api.ts";
import type { Plan } from "./plan.ts";
import type { Versions } from "./schema.ts";

export interface ObservedVersions {
  active: { id: string; name: string };
  /** The version for the present source. */
  latest: Version | undefined;
  /** The name in `spec.activeVersion`, and the version that has it. */
  pin?: { name: string; version: Version | undefined; isLatest: boolean };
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
export function planActivation(
  templateID: string,
  observed: ObservedVersions,
  stored: Versions,
  now: number,
): Plan {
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
  if (!isNewChoice && !isOverridden)
    return { versions, result, step: { type: "promote", templateID, version: desired } };
  const waiting = reconciling("ActivatingVersion", `Making version ${desired.name} active.`);
  return { versions, result: result ?? { ...waiting, requeueAfterMs: 1000 } };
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
