// The Secret that holds the key, with the Go operator's labels and annotations.
import type { Input, Owned } from "../../src/controller/kind.ts";
import { standardLabels } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { renderSecret } from "../../src/ledger/secret.ts";
import { childIdentity, secretManifest } from "../../src/workload/render.ts";
import type { Spec } from "./schema.ts";

export const labelsOf = ({ metadata }: KubeObject) => standardLabels("coder-ai-gateway-key", metadata.name);

export function blankSecret(parent: KubeObject, name: string): Manifest {
  return secretManifest(childIdentity(parent, name, labelsOf(parent)));
}

export function keySecret({ parent, children }: Input, { secretName }: Spec, owned: Owned): Manifest[] {
  const observed = findSecret(children, parent, secretName);
  const secret = renderSecret(blankSecret(parent, secretName), observed, owned);
  const { id, name = "" } = (owned.issued ?? owned.published)?.record ?? {};
  if (!secret || !id) return secret ? [secret] : [];
  const annotations = { "coder.com/ai-gateway-key-id": id, "coder.com/ai-gateway-key-name": name };
  return [withAnnotations(secret, annotations)];
}
