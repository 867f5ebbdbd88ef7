// Keeps the spec's licence in Coder. Coder's own list says whether it is there, so no lost answer uploads it twice.
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { License } from "../../../src/coder/types.ts";
import { sameJSON } from "../../../src/kube/canonical.ts";
import { ready, reconciling, stalled, type Verdict } from "../../../src/kube/conditions.ts";
import { secretText, timestamp } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import type { Spec, Status } from "../schema.ts";

export interface Licensing {
  verdict: Verdict;
  facts?: Pick<Status, "licenseLastApplied" | "licenseLastAppliedHash">;
}

function claimsOf(license: string): { jti?: unknown } | undefined {
  try {
    return JSON.parse(Buffer.from(license.split(".")[1] ?? "", "base64url").toString()) ?? undefined;
  } catch {
    // Coder will say what is wrong with it.
    return undefined;
  }
}

async function upload(coder: CoderClient, license: string, context: HookContext): Promise<License> {
  const claims = claimsOf(license);
  const listed = await coder.listLicenses();
  const present = claims && listed.find((each) => each.uuid === claims.jti || sameJSON(each.claims, claims));
  if (present) return present;
  const added = await coder.addLicense(license);
  context.record({ type: "created", message: `uploaded licence ${added.id} to ${coder.url}` });
  return added;
}

function judgeFailure({ kind, detail, message }: CoderError): Verdict {
  if (kind === "forbidden")
    return stalled("Forbidden", `${message}. Only an owner's token can upload a licence.`);
  if (detail === "no-route" || kind === "absent")
    return stalled("NotSupported", "This build of Coder takes no licences. Use the stock image.");
  if (detail === "rejected") return stalled("Error", `${message}. Put a valid licence in its Secret.`);
  return reconciling("Error", `The licence could not be uploaded: ${message}.`);
}

/** Undefined without `licenseSecretRef`. `coder` is undefined while there is no token to use. */
export async function applyLicense(
  { parent, related }: SyncRequest,
  { licenseSecretRef: ref, operatorAccess }: Spec,
  coder: CoderClient | undefined,
  context: HookContext,
): Promise<Licensing | undefined> {
  if (!ref) return undefined;
  const key = ref.key || "license";
  const license = secretText(findSecret(related, parent, ref.name), key)?.trim();
  if (!license) {
    const message = `Secret ${ref.name} (spec.licenseSecretRef) is missing, or has no value under ${key}. Store the licence there.`;
    return { verdict: stalled("SecretMissing", message) };
  }
  if (operatorAccess?.disabled) {
    const message =
      "A licence is uploaded with the operator token. Enable operator access, or remove licenseSecretRef.";
    return { verdict: stalled("OperatorAccessDisabled", message) };
  }
  if (!coder) return { verdict: reconciling("Pending", "Waiting for Coder and the operator token.") };
  const applied = await attempt(upload(coder, license, context));
  if (applied instanceof CoderError) return { verdict: judgeFailure(applied) };
  const uploadedAt = Date.parse(applied.uploaded_at);
  return {
    verdict: ready("Applied", "Coder has the licence."),
    facts: {
      licenseLastApplied: Number.isNaN(uploadedAt) ? undefined : timestamp(uploadedAt),
      licenseLastAppliedHash: context.marks.hash(parent.metadata.uid, license),
    },
  };
}
