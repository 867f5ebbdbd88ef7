// One sync of a template. The ledger creates it once a first version has been imported; after that its versions,
// settings and access list are brought in line side by side, so that trouble with one holds up none of the others.
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { byControlPlane, type Connection, connectToPlane } from "../../src/controller/connections.ts";
import { ACCESS_RECHECK_MS, checkImport, importIDOf } from "../../src/controller/control-plane-ref.ts";
import type { DesiredResource } from "../../src/controller/external.ts";
import {
  type Checked,
  type Input,
  type Ownership,
  pause,
  type Paused,
  type Reconciler,
  type SyncState,
} from "../../src/controller/kind.ts";
import { ready, reconciling } from "../../src/kube/conditions.ts";
import { activate, planActivation } from "./activation.ts";
import { alignAccess, checkLicence, excludesEveryone } from "./access.ts";
import { findVersion, getVersion, routes, type Template } from "./api.ts";
import { organizationName, parseSpec, templateName, type WantedVersion, wantedVersion } from "./checks.ts";
import { advanceImport, findFirstVersion } from "./imports.ts";
import type { Spec, Versions } from "./schema.ts";
import { alignSettings } from "./settings.ts";
import { storedVersions, templateStatus } from "./status.ts";
import { asObserved, external, orFailure, type Part } from "./templates.ts";

/** With reads cached for 30 s, a change in Coder is noticed within a minute and a half. */
const AT_REST_MS = 60_000;

interface CheckedTemplate extends Checked {
  spec: Spec;
  connection?: Connection;
  importID?: string;
  /** Undefined while the source or a Secret is at fault. Everything else goes on then, so a pin can still roll back. */
  wanted?: WantedVersion;
}

type State = SyncState<CheckedTemplate, Ownership, Template>;

function check(input: Input): CheckedTemplate | Paused {
  const { parent, stored } = input;
  const { spec, fault: invalid } = parseSpec(parent);
  if (invalid) return pause(invalid);
  const target = connectToPlane(input);
  if (target.fault) return { spec, fault: target.fault };
  const { plane, connection } = target;
  // The annotation stays on an object whose import is done, and then asks for nothing.
  const refused = stored.records.some(({ id }) => id) ? undefined : checkImport(parent, plane);
  if (refused) return { spec, fault: refused };
  const { version: wanted, fault } = wantedVersion(input, spec, connection.coderURL);
  const importID = plane.spec?.allowImports ? importIDOf(parent) : undefined;
  const isBehind = wanted?.name !== storedVersions(parent, stored).latestVersion?.name;
  return { spec, connection, importID, wanted, fault, isBehind };
}

/** The ID of the imported version that the template can be created from. A failed read is reported by `converge`. */
async function readyFirstVersion(
  { parent, stored }: Input,
  { coder }: Connection,
  { spec, wanted }: CheckedTemplate,
) {
  const versions = storedVersions(parent, stored);
  const isIntended = stored.records.some(({ state }) => state === "intended");
  if (!wanted || !isIntended || versions.latestVersion?.import !== "Succeeded") return undefined;
  const answers = await attempt(
    Promise.all([findFirstVersion(coder, versions, wanted.name), checkLicence(coder, spec.access)]),
  );
  if (answers instanceof CoderError) return undefined;
  const [version, unlicensed] = answers;
  return unlicensed ? undefined : version?.id;
}

async function resolve(input: Input, checked: CheckedTemplate): Promise<Ownership> {
  const { spec, connection, importID, wanted } = checked;
  const connectionFor = byControlPlane(input, connection);
  if (!connection) return { connectionFor };
  const versionID = await readyFirstVersion(input, connection, checked);
  const desired: DesiredResource = {
    place: connection,
    name: templateName(spec, input.parent),
    organizationName: organizationName(spec),
    marked: true,
    renames: true,
    followsDeployment: true,
    importID,
    forbids: (cause) => (cause === "create" ? !versionID : cause === "first" && !wanted && !importID),
    async create({ name, displayName, organizationID = "" }) {
      const body = {
        name,
        display_name: displayName,
        template_version_id: versionID,
        disable_everyone_group_access: excludesEveryone(spec.access),
      };
      return {
        observed: asObserved(
          await connection.coder.write({ ...routes.create, params: [organizationID], body }),
        ),
      };
    },
  };
  return { connectionFor, desired };
}

async function prepareFirstVersion(
  { input, checked, owned }: State,
  connection: Connection,
  stored: Versions,
): Promise<Part> {
  const { spec, wanted } = checked;
  const organizationID = owned.ledger.records.find(({ state }) => state === "intended")?.organizationID;
  if (!wanted || !organizationID) return {};
  const { coder } = connection;
  const [found, unlicensed] = await Promise.all([
    findFirstVersion(coder, stored, wanted.name),
    checkLicence(coder, spec.access),
  ]);
  if (unlicensed) return { result: unlicensed };
  const step = { parent: input.parent, now: input.context.now, connection, organizationID, wanted, stored };
  const { versions, result } = await advanceImport(step, found);
  const desiredVersion = found?.job.status === "succeeded" ? { name: found.name, id: found.id } : undefined;
  const creating = {
    ...reconciling(external.reasons.creating, "Creating the template."),
    requeueAfterMs: 1000,
  };
  return { versions: { ...versions, desiredVersion }, result: result ?? creating };
}

async function alignVersions(
  { input, checked }: State,
  connection: Connection,
  template: Template,
  stored: Versions,
): Promise<Part[]> {
  const { spec, wanted } = checked;
  const { coder } = connection;
  const { now } = input.context;
  const pinName = spec.activeVersion;
  const [latest, pinned, { name, id }] = await Promise.all([
    wanted && findVersion(coder, template, wanted.name),
    pinName ? findVersion(coder, template, pinName) : undefined,
    getVersion(coder, template.active_version_id),
  ]);
  const pin = pinName ? { name: pinName, version: pinned, isLatest: pinName === wanted?.name } : undefined;
  const plan = planActivation({ active: { name, id }, latest, pin }, stored, now);
  const step = {
    parent: input.parent,
    now,
    connection,
    organizationID: template.organization_id,
    template,
    stored: { ...stored, ...plan.versions },
  };
  const [activated, imported] = await Promise.all([
    orFailure(activate(coder, template, plan)),
    wanted && advanceImport({ ...step, wanted }, latest),
  ]);
  return [{ versions: plan.versions }, activated, imported ?? {}];
}

async function converge(state: State): Promise<Part[]> {
  const { input, checked, owned } = state;
  const { spec, connection } = checked;
  const { outcome, ledger } = owned;
  if (!connection) return [];
  const stored = storedVersions(input.parent, ledger);
  if (outcome.state === "forbidden") return [await orFailure(prepareFirstVersion(state, connection, stored))];
  if (outcome.state !== "current") return [];
  const template = outcome.observed.remote;
  const parts = await Promise.all([
    orFailure(alignVersions(state, connection, template, stored)),
    orFailure(alignSettings(connection.coder, template, spec, templateName(spec, input.parent))),
    orFailure(alignAccess(connection.coder, template, spec.access)),
  ]);
  return parts.flat();
}

export const reconciler: Reconciler<CheckedTemplate, Ownership, Part[], Template> = {
  check,
  resolve,
  converge,
  render({ input, checked, owned }, parts) {
    const changes: Versions = Object.assign({}, ...parts.map(({ versions }) => versions));
    const { status, conditions } = templateStatus(input.parent, owned.ledger, changes);
    const results = [owned.result, ...parts.map(({ result }) => result)];
    const { activeVersion } = status;
    const how = checked.spec.activeVersion ? "is pinned as the active one" : "is active";
    return {
      children: [],
      status,
      conditions,
      results: [
        ...results,
        ready("Applied", `The template matches the spec, and version ${activeVersion?.name} ${how}.`),
      ],
      requeueAfterMs: [
        checked.connection ? AT_REST_MS : ACCESS_RECHECK_MS,
        ...results.map((result) => result?.requeueAfterMs),
      ],
    };
  },
};
