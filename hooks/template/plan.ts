// Decides the next steps for a template's versions, from status and from what Coder shows. It does no I/O.
import { reconciling, type Result } from "../../src/kube/conditions.ts";
import { type ObservedVersions, planActivation } from "./activation.ts";
import type { Template, Version } from "./api.ts";
import type { WantedVersion } from "./checks.ts";
import { type ImportInput, planImport } from "./imports.ts";
import { external, type Part } from "./templates.ts";

/** A call to Coder. versions.ts makes it. */
export type Step =
  | { type: "upload"; input: ImportInput; digest: string }
  | { type: "createVersion"; input: ImportInput; fileID: string }
  | { type: "readLog"; input: ImportInput; version: Version }
  | { type: "promote"; templateID: string; version: { id: string; name: string } };

/** What status is to say. If there is a step, what comes of that is laid over it. */
export interface Plan extends Part {
  step?: Step;
}

/** What Coder shows for a template that does not exist yet. */
export interface FirstVersion {
  version?: Version;
  unlicensed?: Result;
}

export const CREATING = reconciling(external.reasons.creating, "Creating the template.");

/** Once the import has succeeded and status says so, the ledger creates the template. */
export function planFirstVersion(input: ImportInput, { version, unlicensed }: FirstVersion): Plan[] {
  if (unlicensed) return [{ result: unlicensed }];
  const { versions, result = { ...CREATING, requeueAfterMs: 1000 }, step } = planImport(input, version);
  const desiredVersion =
    version?.job.status === "succeeded" ? { name: version.name, id: version.id } : undefined;
  return [{ versions: { ...versions, desiredVersion }, result, step }];
}

/** The active version and the import go side by side, so that a pin rolls back while an import hangs. */
export function planVersions(
  input: Omit<ImportInput, "wanted"> & { template: Template; wanted: WantedVersion | undefined },
  observed: ObservedVersions,
): Plan[] {
  const { template, wanted, now } = input;
  const activation = planActivation(template.id, observed, input.stored, now);
  const stored = { ...input.stored, ...activation.versions };
  return [activation, wanted ? planImport({ ...input, wanted, stored }, observed.latest) : {}];
}
