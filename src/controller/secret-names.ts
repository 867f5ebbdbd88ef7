// A generated Secret's name may be taken, by a stranger's Secret or by one that a restore left without an owner.
import { type Result, stalled } from "../kube/conditions.ts";
import { selectorText } from "../kube/names.ts";
import { annotation, controllerOf, type KubeObject } from "../kube/objects.ts";
import { findSecret, type SyncRequest } from "../kube/protocol.ts";
import { OWNER_ANNOTATION } from "../ledger/secret.ts";
import { adoptCommand } from "./results.ts";

export interface GeneratedSecret {
  name: string;
  /** The spec field that would give it another name. */
  field: string;
  reason: string;
  /** The labels of all the kind's children, and their types as kubectl names them. */
  labels: Record<string, string>;
  childTypes: string;
  /** The object is to import the value in a Secret that a person has made under that name. */
  imports?: boolean;
}

function adoptionCommands(
  parent: KubeObject,
  orphan: KubeObject,
  { labels, childTypes }: GeneratedSecret,
): string {
  const { namespace, uid } = parent.metadata;
  const label = `kubectl -n ${namespace} label ${childTypes} -l ${selectorText(labels)} controller-uid=${uid} --overwrite`;
  const earlier = annotation(orphan, OWNER_ANNOTATION) ?? uid;
  return earlier === uid ? label : `${adoptCommand(parent, earlier)}; ${label}`;
}

/** Metacontroller counts a create that meets another's Secret as a success, so the name must be checked first. */
export function checkSecretName(
  { parent, related, children }: SyncRequest,
  wanted: GeneratedSecret,
): Result | undefined {
  const { name, field, reason, labels } = wanted;
  const holder = findSecret(related, parent, name);
  if (!holder || findSecret(children, parent, name)) return undefined;
  const { namespace, uid } = parent.metadata;
  const controller = controllerOf(holder);
  const labelled = holder.metadata.labels?.["controller-uid"];
  // Metacontroller releases an owned Secret that lacks its label, though `related` may not show that yet.
  if (controller?.uid === uid && labelled === uid) return undefined;
  const other = controller?.uid === uid ? undefined : controller;
  const wasOurs = Object.entries(labels).every(([key, value]) => holder.metadata.labels?.[key] === value);
  if (wanted.imports && !other && !wasOurs) {
    const label = `kubectl -n ${namespace} label secret ${name} controller-uid=${uid} --overwrite`;
    return stalled(reason, `To import the value in Secret ${name}, give this object that Secret: ${label}`);
  }
  if (other || !wasOurs) {
    const owner = other ? `${other.kind} ${other.name}` : "someone else";
    return stalled(
      reason,
      `Secret ${name} belongs to ${owner}, and is left alone. Choose another name in ${field}.`,
    );
  }
  if (labelled === undefined && annotation(holder, OWNER_ANNOTATION) === undefined) {
    const advice = `Run \`coder-sync migrate\`, or for this object alone: ${adoptionCommands(parent, holder, wanted)}`;
    return stalled(reason, `Secret ${name} is left from the Go operator. ${advice}`);
  }
  return stalled(
    reason,
    `Secret ${name} is left from an earlier object of this name, and is left alone while that may be alive. ` +
      `To take it over without a rotation, run: ${adoptionCommands(parent, holder, wanted)}`,
  );
}
