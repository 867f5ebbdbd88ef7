// What status keeps about a template's versions.
import type { Rendered } from "../../src/controller/kind.ts";
import { pick } from "../../src/controller/update/last-applied.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Ledger } from "../../src/ledger/record.ts";
import { overrideConditions } from "./activation.ts";
import { Versions } from "./schema.ts";
import { parseStatus } from "./templates.ts";

/** The record that versions are being made for: a template that is on its way, or else the one in use. */
function newestRecord({ records }: Ledger) {
  const inState = (state: string) => records.findLast((record) => record.state === state);
  return inState("intended") ?? inState("unpublished") ?? inState("applied");
}

/** The versions of another record say nothing about this one's template. */
export function storedVersions(parent: KubeObject, ledger: Ledger): Versions {
  const status = parseStatus(parent);
  const versionsOf = newestRecord(ledger)?.attempt;
  if (versionsOf !== status.versionsOf) return { versionsOf, upload: status.upload };
  return pick(status, Object.keys(Versions.properties));
}

export function templateStatus(parent: KubeObject, ledger: Ledger, changes: Versions = {}) {
  const versions = { ...storedVersions(parent, ledger), ...changes };
  const applied = ledger.records.find(({ state }) => state === "applied");
  return {
    status: { templateID: applied?.id, organizationID: applied?.organizationID, ...versions },
    conditions: overrideConditions(versions),
  } satisfies Partial<Rendered>;
}
