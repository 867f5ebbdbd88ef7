// The Go operator's pods have their Coder's URL as a literal, and read only their value from the Secret. One that
// restarted after a move had rewritten that Secret would take the new Coder's value to the old one.
import { annotation, type Manifest } from "../kube/objects.ts";
import { withAnnotations } from "../kube/restate.ts";
import type { SecretRef } from "../ledger/record.ts";
import { type Deployment, envVar, hasOnlyNewPods, isScaledToZero } from "./deployment.ts";
import { type KeyPods, wiredSecretRef } from "./key-pods.ts";

/** On a Deployment whose template no longer has that literal, until no pod has it either. */
const FORMER_URL_ANNOTATION = "coder.com/former-url";

function templateURL({ wiring, deployment }: KeyPods): string | undefined {
  return envVar(deployment, wiring.container, wiring.urlVariable)?.value || undefined;
}

/** The literal URL of any pod that reads its value from that Secret. */
function literalURL(pods: KeyPods, secretName: string | undefined): string | undefined {
  const { deployment } = pods;
  if (!deployment || wiredSecretRef(pods)?.name !== secretName) return undefined;
  const former = hasOnlyNewPods(deployment) ? undefined : annotation(deployment, FORMER_URL_ANNOTATION);
  return templateURL(pods) ?? former;
}

/** Whether some pod would send a value from that Secret to another host than that of `url`. */
export function callsOtherHost(pods: KeyPods, { name }: SecretRef, url: string | undefined): boolean {
  if (isScaledToZero(pods.deployment)) return false;
  const literal = literalURL(pods, name);
  return literal !== undefined && URL.parse(literal)?.hostname !== URL.parse(url ?? "")?.hostname;
}

/** For a Deployment that is to read its URL from the Secret. */
export function withoutLiteralURL(pods: KeyPods, manifest: Manifest): Manifest {
  const { container, urlVariable } = pods.wiring;
  const wanted = { ...pods, deployment: manifest as unknown as Deployment };
  const former = literalURL(pods, wiredSecretRef(wanted)?.name);
  const noted = former ? withAnnotations(manifest, { [FORMER_URL_ANNOTATION]: former }) : manifest;
  if (!templateURL(pods)) return noted;
  // A merge keeps what another operator wrote, and a variable cannot have both a literal value and a source.
  const cleared = structuredClone(noted);
  Object.assign(envVar(cleared as unknown as Deployment, container, urlVariable) ?? {}, { value: "" });
  return cleared;
}
