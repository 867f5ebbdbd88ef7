// Reads a template's versions from Coder, and carries out the steps that plan.ts decides on.
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { explainRefusal } from "../../src/controller/external.ts";
import { checkLicence } from "./access.ts";
import type { ObservedVersions } from "./activation.ts";
import { findVersion, getVersion, routes, type Template, unless } from "./api.ts";
import { causeOf } from "./import-failure.ts";
import { failed, type ImportInput, planImport } from "./imports.ts";
import type { FirstVersion, Plan, Step } from "./plan.ts";
import type { Spec, Versions } from "./schema.ts";
import { archiveOf } from "./source.ts";
import { external, orFailure, type Part } from "./templates.ts";
import type { VariableValue } from "./variables.ts";

const NO_TEMPLATE = "00000000-0000-0000-0000-000000000000";

/** A first version has no template to be found in, so only status knows it. Each can start one template only. */
async function findFirstVersion(coder: CoderClient, { latestVersion }: Versions, name: string) {
  if (latestVersion?.name !== name || !latestVersion.id) return undefined;
  const found = await attempt(getVersion(coder, latestVersion.id));
  if (!(found instanceof CoderError))
    return (found.template_id ?? NO_TEMPLATE) === NO_TEMPLATE ? found : undefined;
  if (found.kind === "absent") return undefined;
  throw found;
}

export async function observeFirstVersion(
  coder: CoderClient,
  stored: Versions,
  name: string,
  access: Spec["access"],
): Promise<FirstVersion> {
  const [version, unlicensed] = await Promise.all([
    findFirstVersion(coder, stored, name),
    checkLicence(coder, access),
  ]);
  return { version, unlicensed };
}

export async function observeVersions(
  coder: CoderClient,
  template: Template,
  latestName: string | undefined,
  pinName: string | undefined,
): Promise<ObservedVersions> {
  const [latest, pinned, { name, id }] = await Promise.all([
    latestName ? findVersion(coder, template, latestName) : undefined,
    pinName ? findVersion(coder, template, pinName) : undefined,
    getVersion(coder, template.active_version_id),
  ]);
  const pin = pinName ? { name: pinName, version: pinned, isLatest: pinName === latestName } : undefined;
  return { active: { name, id }, latest, pin };
}

/**
 * Coder gives a variable that is left out the active version's value, so defaults are sent too. A collection is left
 * out where that changes nothing, since Coder takes what is sent for a string while it works out the version's tags.
 * Coder looks at the active version only when the import starts, and by then that may be the desired one.
 */
async function valuesToSend(
  coder: CoderClient,
  { template, wanted, stored }: ImportInput,
): Promise<VariableValue[]> {
  const read = template && wanted.defaults.some(({ isCollection }) => isCollection);
  const ids = new Set(
    read ? [template.active_version_id, stored.desiredVersion?.id ?? template.active_version_id] : [],
  );
  const lists = await Promise.all([...ids].map((id) => coder.read({ ...routes.variables, params: [id] })));
  const inherited = lists.flatMap((variables) => variables ?? []);
  const needed = wanted.defaults.filter(
    ({ name, value, isCollection }) =>
      !isCollection || inherited.some((each) => each.name === name && each.value !== value),
  );
  return [...wanted.variables, ...needed].map(({ name, value }) => ({ name, value }));
}

async function createVersion(coder: CoderClient, input: ImportInput, fileID: string): Promise<Plan> {
  const { parent, organizationID, template, wanted } = input;
  const { name, tags, secrets } = wanted;
  const body = {
    name,
    message: `From CoderTemplate ${parent.metadata.namespace}/${parent.metadata.name}`,
    template_id: template?.id,
    storage_method: "file",
    provisioner: "terraform",
    file_id: fileID,
    tags,
    user_variable_values: await valuesToSend(coder, input),
  };
  const create = unless(
    { ...routes.createVersion, params: [organizationID], body, secrets },
    404,
    "File not found.",
  );
  const answer = await attempt(
    explainRefusal(coder.write(create), external, coder, "create", organizationID),
  );
  if (!answer) return { versions: { upload: undefined } };
  if (!(answer instanceof CoderError)) return planImport(input, answer);
  // An earlier create of ours has landed, and the next sync finds it by its name.
  if (answer.kind === "conflict") return {};
  if (answer.detail === "rejected")
    return failed(input, { name, import: "Rejected", failure: answer.message });
  throw answer;
}

async function take(coder: CoderClient, step: Step): Promise<Plan> {
  switch (step.type) {
    case "upload": {
      const upload = { contentType: "application/x-tar", bytes: await archiveOf(step.input.wanted.files) };
      const { hash: fileID } = await coder.write({ ...routes.upload, upload });
      return { versions: { upload: { digest: step.digest, fileID } } };
    }
    case "createVersion":
      return createVersion(coder, step.input, step.fileID);
    case "readLog": {
      const { name, id, job } = step.version;
      // The failure is reported also if its log cannot be read.
      const log = await attempt(coder.read({ ...routes.log, params: [id] }));
      const lines = log instanceof CoderError ? [] : (log ?? []).map(({ output }) => output);
      const failure = causeOf(job, lines, step.input.wanted.files);
      return failed(step.input, { name, id, import: "Failed", failure });
    }
    case "promote": {
      const { id } = step.version;
      const { archived, template_id } = await getVersion(coder, id);
      // The first version stays with the template that it started, and someone may have put a copy in that one's place.
      if (template_id !== step.templateID) return { versions: { desiredVersion: undefined } };
      if (archived) await coder.write({ ...routes.unarchive, params: [id] });
      await coder.write({ ...routes.promote, params: [step.templateID], body: { id } });
      return { versions: { activeVersion: step.version } };
    }
  }
}

export function carryOut(coder: CoderClient, plans: Plan[]): Promise<Part[]> {
  // One step can lead to another: a new version whose import has failed at once needs its log read.
  async function finish({ step, versions, result }: Plan): Promise<Part> {
    const done = step && (await finish(await orFailure(take(coder, step))));
    return { versions: { ...versions, ...done?.versions }, result: done?.result ?? result };
  }
  return Promise.all(plans.map(finish));
}
