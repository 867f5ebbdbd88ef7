// What a control plane learns of its tenants. It reads their namespaces' CoderCleanups, since those have a bounded size.
import type { Static } from "@sinclair/typebox";
import { CLEANUP } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import { type Groups, objectsOf } from "../kube/protocol.ts";
import { block, flag, list, optional, text } from "../kube/schema.ts";

const PREFIX = "namespace.";

export const cleanupNameFor = (namespace: string) => PREFIX + namespace;

/** Undefined for the cluster's CoderCleanup. */
export function namespaceOfCleanup({ metadata: { name } }: KubeObject): string | undefined {
  return name.startsWith(PREFIX) ? name.slice(PREFIX.length) : undefined;
}

export const NAMESPACE_NAME_RULE = `self.metadata.name.startsWith('${PREFIX}')`;

export const Attachment = block("What this namespace has through one control plane of another.", {
  controlPlaneUID: text("That control plane's UID."),
  kinds: list("The kinds of its objects.", text("A kind.")),
  needsToken: optional(flag("Something is being deleted or revoked, for which the token is needed.")),
});
export type Attachment = Static<typeof Attachment>;

/** The namespaces that have something in Coder through this control plane, in order. */
export function attachmentsTo(plane: KubeObject, related: Groups): (Attachment & { namespace: string })[] {
  return objectsOf(related, CLEANUP)
    .flatMap((cleanup) =>
      ((cleanup.status as { attachments?: Attachment[] } | undefined)?.attachments ?? [])
        .filter(({ controlPlaneUID }) => controlPlaneUID === plane.metadata.uid)
        .map((attachment) => ({ ...attachment, namespace: namespaceOfCleanup(cleanup) ?? "" })),
    )
    .sort((a, b) => a.namespace.localeCompare(b.namespace));
}
