// Keeps the spec's licence in Coder. Coder's own list says whether it is there, so no lost answer uploads it twice.
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Input } from "../../../src/controller/kind.ts";
import { sameJSON } from "../../../src/kube/canonical.ts";
import {
  findCondition,
  ready,
  reconciling,
  type Result,
  stalled,
  unanswered,
} from "../../../src/kube/conditions.ts";
import { secretText, timestamp } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { addLicense, type License, listLicenses } from "../api.ts";
import type { Spec } from "../schema.ts";
import { parseStatus } from "../spec.ts";

const APPLIED = ready("Applied", "Coder has the licence.");

function claimsOf(license: string): { jti?: unknown } | undefined {
  try {
    return JSON.parse(Buffer.from(license.split(".")[1] ?? "", "base64url").toString()) ?? undefined;
  } catch {
    // Coder will say what is wrong with it.
    return undefined;
  }
}

async function upload(coder: CoderClient, license: string, { context }: Input): Promise<License> {
  const claims = claimsOf(license);
  const listed = await listLicenses(coder);
  const present = claims && listed.find((each) => each.uuid === claims.jti || sameJSON(each.claims, claims));
  if (present) return present;
  const added = await addLicense(coder, license);
  context.record({ type: "created", message: `uploaded licence ${added.id}` });
  return added;
}

function judgeFailure({ kind, detail, message }: CoderError): Result {
  if (kind === "forbidden")
    return stalled("Forbidden", `${message}. Only an owner's token can upload a licence.`);
  if (detail === "no-route" || kind === "absent")
    return stalled("NotSupported", "This build of Coder takes no licences. Use the stock image.");
  if (detail === "rejected") return stalled("Error", `${message}. Put a valid licence in its Secret.`);
  return unanswered("Error", `The licence could not be uploaded: ${message}.`);
}

/** The spec's licence, and the result until it is uploaded. Both are undefined without `licenseSecretRef`. */
function checkLicense({ parent, related }: SyncRequest, { licenseSecretRef: ref, operatorAccess }: Spec) {
  if (!ref) return {};
  const key = ref.key || "license";
  const license = secretText(findSecret(related, parent, ref.name), key)?.trim();
  if (!license) {
    const message = `Secret ${ref.name} (spec.licenseSecretRef) is missing, or has no value under ${key}. Store the licence there.`;
    return { result: stalled("SecretMissing", message) };
  }
  if (operatorAccess?.disabled) {
    const message =
      "A licence is uploaded with the operator token. Enable operator access, or remove licenseSecretRef.";
    return { result: stalled("OperatorAccessDisabled", message) };
  }
  return { license, result: reconciling("Pending", "Waiting for Coder and the operator token.") };
}

/** The spec's licence is not the one that Coder was last seen to have. */
export function hasNewLicense(input: Input, spec: Spec): boolean {
  const { parent, context } = input;
  const { license } = checkLicense(input, spec);
  const applied = parseStatus(parent).licenseLastAppliedHash;
  return license !== undefined && !context.marks.matches(applied, parent.metadata.uid, license);
}

/** For a sync that did not get as far as the licence. A failed call says nothing against one that was applied. */
export function licenseResult(input: Input, spec: Spec, callFailed: boolean): Result | undefined {
  const { license, result } = checkLicense(input, spec);
  const wasApplied = findCondition(input.parent, "LicenseApplied")?.status === "True";
  return license && callFailed && wasApplied && !hasNewLicense(input, spec) ? APPLIED : result;
}

/** Undefined if there is no licence to upload. */
export async function applyLicense(input: Input, spec: Spec, coder: CoderClient) {
  const { parent, context } = input;
  const { license } = checkLicense(input, spec);
  if (!license) return undefined;
  const applied = await attempt(upload(coder, license, input));
  if (applied instanceof CoderError) return { result: judgeFailure(applied) };
  const uploadedAt = Date.parse(applied.uploaded_at);
  return {
    result: APPLIED,
    facts: {
      licenseLastApplied: Number.isNaN(uploadedAt) ? undefined : timestamp(uploadedAt),
      licenseLastAppliedHash: context.marks.hash(parent.metadata.uid, license),
    },
  };
}
