// One sync of a template. The ledger creates it once a first version has been imported; after that its versions,
// settings and access list are brought in line side by side, so that trouble with one holds up none of the others.
import { ACCESS_RECHECK_MS, checkImport, importIDOf } from "../../src/controller/control-plane-ref.ts";
import { dependentReconciler, type Facts, type Target } from "../../src/controller/dependent.ts";
import type { Input, Owned } from "../../src/controller/kind.ts";
import { AT_REST_MS } from "../../src/controller/results.ts";
import { ready } from "../../src/kube/conditions.ts";
import { alignAccess, excludesEveryone } from "./access.ts";
import { routes, type Template } from "./api.ts";
import { organizationName, parseSpec, templateName, type WantedVersion, wantedVersion } from "./checks.ts";
import { CREATING, type FirstVersion, planFirstVersion, planVersions } from "./plan.ts";
import type { Spec, Versions } from "./schema.ts";
import { alignSettings } from "./settings.ts";
import { storedVersions, templateStatus } from "./status.ts";
import { asObserved, orFailure, type Part } from "./templates.ts";
import { carryOut, observeFirstVersion, observeVersions } from "./versions.ts";

interface CheckedTemplate extends Target<Spec> {
  importID?: string;
  /** Undefined while the source or a Secret is at fault. Everything else goes on then, so a pin can still roll back. */
  wanted?: WantedVersion;
}

function check(input: Input, target: Target<Spec>): CheckedTemplate {
  const { parent, stored } = input;
  const { spec, plane, connection } = target;
  if (!connection) return target;
  // The annotation stays on an object whose import is done, and then asks for nothing.
  const refused = stored.records.some(({ id }) => id) ? undefined : checkImport(parent, plane);
  if (refused) return { ...target, connection: undefined, fault: refused };
  const { version: wanted, fault } = wantedVersion(input, spec, connection.coderURL);
  const importID = plane?.spec?.allowImports ? importIDOf(parent) : undefined;
  const isBehind = wanted?.name !== storedVersions(parent, stored).latestVersion?.name;
  return { ...target, importID, wanted, fault, isBehind };
}

async function converge(
  facts: Facts<CheckedTemplate>,
  { outcome, ledger }: Owned<Template>,
): Promise<Part[]> {
  const { input, spec, connection, wanted } = facts;
  if (!connection) return [];
  const { parent, context } = input;
  const { coder, deploymentID } = connection;
  const stored = storedVersions(parent, ledger);
  const known = { parent, now: context.now, deploymentID, stored };
  if (outcome.state === "current") {
    const template = outcome.observed.remote;
    const versions = { ...known, template, organizationID: template.organization_id, wanted };
    const observed = observeVersions(coder, template, wanted?.name, spec.activeVersion);
    const parts = await Promise.all([
      orFailure(observed.then((found) => carryOut(coder, planVersions(versions, found)))),
      orFailure(alignSettings(coder, template, spec, templateName(spec, parent))),
      orFailure(alignAccess(coder, template, spec.access)),
    ]);
    return parts.flat();
  }
  const organizationID = ledger.records.find(({ state }) => state === "intended")?.organizationID;
  if (outcome.state !== "forbidden" || !wanted || !organizationID) return [];
  const first = { ...known, organizationID, wanted };
  const observed = observeFirstVersion(coder, stored, wanted.name, spec.access);
  return [await orFailure(observed.then((found) => carryOut(coder, planFirstVersion(first, found))))].flat();
}

export const reconciler = dependentReconciler<Spec, CheckedTemplate, FirstVersion, Template, Part[]>({
  parseSpec,
  check,
  async observe(coder, { parent, stored }, { spec, wanted }) {
    const versions = storedVersions(parent, stored);
    const isIntended = stored.records.some(({ state }) => state === "intended");
    const mayCreate = wanted && isIntended && versions.latestVersion?.import === "Succeeded";
    return mayCreate ? observeFirstVersion(coder, versions, wanted.name, spec.access) : {};
  },
  desired: ({ input, spec, importID, observed }, coder) => ({
    name: templateName(spec, input.parent),
    organizationName: organizationName(spec),
    marked: true,
    renames: true,
    followsDeployment: true,
    importID,
    async create({ name, displayName, organizationID = "" }) {
      const body = {
        name,
        display_name: displayName,
        template_version_id: observed?.version?.id,
        disable_everyone_group_access: excludesEveryone(spec.access),
      };
      return {
        observed: asObserved(await coder.write({ ...routes.create, params: [organizationID], body })),
      };
    },
  }),
  checkCreate({ wanted, importID, observed }, cause) {
    const isReady = observed?.version && !observed.unlicensed;
    const waits = cause === "create" ? !isReady : cause === "first" && !wanted && !importID;
    return waits ? CREATING : undefined;
  },
  converge,
  render({ input, spec, connection }, owned, parts) {
    const changes: Versions = Object.assign({}, ...parts.map(({ versions }) => versions));
    const { status, conditions } = templateStatus(input.parent, owned.ledger, changes);
    // While the create waits for a first version, that version's result says more than the ledger's.
    const results = [...parts.map(({ result }) => result), owned.result];
    const how = spec.activeVersion ? "is pinned as the active one" : "is active";
    const message = `The template matches the spec, and version ${status.activeVersion?.name} ${how}.`;
    return {
      children: [],
      status,
      conditions,
      results: [...results, ready("Applied", message)],
      requeueAfterMs: [
        connection ? AT_REST_MS : ACCESS_RECHECK_MS,
        ...results.map((result) => result?.requeueAfterMs),
      ],
    };
  },
});
