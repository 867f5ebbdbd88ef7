// The template's name and settings. A setting that the spec leaves out stays as it is in Coder.
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { problemResult } from "../../src/controller/results.ts";
import { pick } from "../../src/controller/update/last-applied.ts";
import { sameJSON } from "../../src/kube/canonical.ts";
import { stalled } from "../../src/kube/conditions.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { MARK_LABEL_PREFIX } from "../../src/ledger/evidence.ts";
import { Unproven } from "../../src/ledger/failure.ts";
import { hasFeature, Restated, routes, type Template } from "./api.ts";
import { type Spec, WEEK } from "./schema.ts";
import { external, type Part } from "./templates.ts";

const SCHEDULING = "advanced_template_scheduling";
const ACCESS_CONTROL = "access_control";

/** Without the licence's `feature`, Coder accepts the setting and ignores it. */
type Setting = [field: string, coderField: keyof Template, value: unknown, feature?: string];

const ms = (duration: string | undefined) => duration && durationMs(duration);
const inOrder = (days: readonly string[] | null) => ({
  days_of_week: WEEK.filter((day) => days?.includes(day)),
});

function settingsOf(spec: Spec, name: string, template: Template): Setting[] {
  const { autostartDays: start, autostopRequirement: stop, ...scheduling } = spec.scheduling ?? {};
  // A template is created with a mark as its display name.
  const unmarked = template.display_name.startsWith(MARK_LABEL_PREFIX) ? "" : undefined;
  const all: Setting[] = [
    ["name", "name", name],
    ["displayName", "display_name", spec.displayName ?? unmarked],
    ["description", "description", spec.description],
    ["icon", "icon", spec.icon],
    ["allowUserCancelWorkspaceJobs", "allow_user_cancel_workspace_jobs", spec.allowUserCancelWorkspaceJobs],
    ["requireActiveVersion", "require_active_version", spec.requireActiveVersion, ACCESS_CONTROL],
    ["deprecationMessage", "deprecation_message", spec.deprecationMessage, ACCESS_CONTROL],
    ["scheduling.defaultTTL", "default_ttl_ms", ms(scheduling.defaultTTL)],
    ["scheduling.activityBump", "activity_bump_ms", ms(scheduling.activityBump)],
    ["scheduling.allowUserAutostart", "allow_user_autostart", scheduling.allowUserAutostart, SCHEDULING],
    ["scheduling.allowUserAutostop", "allow_user_autostop", scheduling.allowUserAutostop, SCHEDULING],
    ["scheduling.autostartDays", "autostart_requirement", start && inOrder(start), SCHEDULING],
    [
      "scheduling.autostopRequirement",
      "autostop_requirement",
      stop && { ...inOrder(stop.days), weeks: stop.weeks ?? 1 },
      SCHEDULING,
    ],
    ["scheduling.failureTTL", "failure_ttl_ms", ms(scheduling.failureTTL), SCHEDULING],
    ["scheduling.timeTilDormant", "time_til_dormant_ms", ms(scheduling.timeTilDormant), SCHEDULING],
  ];
  return all.filter(([, , value]) => value !== undefined);
}

function differing(settings: Setting[], template: Template): Setting[] {
  const { autostart_requirement: start, autostop_requirement: stop } = template;
  const shown = {
    ...template,
    autostart_requirement: inOrder(start.days_of_week),
    autostop_requirement: { ...inOrder(stop.days_of_week), weeks: stop.weeks },
  };
  return settings.filter(([, coderField, value]) => !sameJSON(value, shown[coderField]));
}

const fieldsOf = (settings: Setting[]) => settings.map(([field]) => `spec.${field}`).join(", ");

async function update(coder: CoderClient, template: Template, settings: Setting[]): Promise<Part> {
  const changes = Object.fromEntries(settings.map(([, coderField, value]) => [coderField, value]));
  const body = { ...pick(template, Object.keys(Restated.properties)), ...changes };
  const answer = await attempt(coder.write({ ...routes.update, params: [template.id], body }));
  if (answer instanceof CoderError) {
    if (answer.kind !== "conflict") throw answer;
    const message = `Another template is named ${changes.name}, so this one is still ${template.name}`;
    const nameAdvice = "Rename or delete the other one, or choose another spec.name.";
    return { result: problemResult({ reason: "NameInUse", message }, { ...external.reasons, nameAdvice }) };
  }
  const missed = differing(settings, answer);
  if (missed.length === 0) return {};
  throw new Unproven("AnswerMismatch", `Coder accepted ${fieldsOf(missed)}, but does not show the change`);
}

export async function alignSettings(
  coder: CoderClient,
  template: Template,
  spec: Spec,
  name: string,
): Promise<Part> {
  const changed = differing(settingsOf(spec, name, template), template);
  const licensed = await Promise.all(
    changed.map(async ([, , , feature]) => !feature || hasFeature(coder, feature)),
  );
  const possible = changed.filter((_setting, index) => licensed[index]);
  const ignored = changed.filter((_setting, index) => !licensed[index]);
  const updated = possible.length > 0 ? await update(coder, template, possible) : {};
  if (updated.result || ignored.length === 0) return updated;
  const advice = "The template works without. Add a licence to Coder, or take that out of the spec.";
  return {
    result: stalled("SettingsIgnored", `Coder ignores ${fieldsOf(ignored)} for lack of a licence. ${advice}`),
  };
}
