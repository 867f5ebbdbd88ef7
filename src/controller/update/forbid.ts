// When the ledger must not create the resource, although the spec asks for one.
import type { ControlPlane } from "../../access/control-plane.ts";
import { findCondition, reconciling, type Result, stalled } from "../../kube/conditions.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { invalidSpec } from "../../kube/parse.ts";
import { FORGET_ANNOTATION, IMPORT_ANNOTATION } from "../../ledger/annotations.ts";
import type { Cause } from "../../ledger/input.ts";
import { describeRecord } from "../../ledger/record.ts";
import type { LedgerRecord } from "../../ledger/states.ts";
import { checkImport, importIDOf } from "../control-plane-ref.ts";
import { checkDeleted } from "../emergency.ts";
import { UUID } from "../external.ts";
import type { Input } from "../kind.ts";
import { kubectl, problemResult } from "../results.ts";
import type { Updatable, Values } from "./declaration.ts";
import { keyedHashes } from "./last-applied.ts";
import { liveRecord } from "./status.ts";
import type { WriteState } from "./status-fields.ts";

/** What a rejected create is remembered by. A new value in a Secret is worth another try, as an edit is. */
export function createRequest(parent: KubeObject, values: Values): unknown {
  return ["create", parent.metadata.generation, values];
}

function deploymentChanged(parent: KubeObject, noun: string, record: LedgerRecord): Result {
  const id = UUID.test(record.id ?? "") ? record.id : "<ID>";
  return stalled(
    "CoderDeploymentChanged",
    `The control plane now reaches another Coder than the one that holds the ${describeRecord(noun, record)}. ` +
      "Point it back, or leave that one behind and create another by running: " +
      kubectl(parent, "annotate", `${FORGET_ANNOTATION}=${id} --overwrite`),
  );
}

/** A control plane that cannot reach Coder keeps its last deployment ID. That is no reason to tell a person to forget a record. */
function unheardFrom(plane: ControlPlane, reason: string): Result | undefined {
  const message = `Control plane ${plane.metadata.name} cannot reach its Coder. When it last could, that was another database.`;
  return findCondition(plane, "CoderReachable")?.status === "False"
    ? reconciling(reason, message)
    : undefined;
}

function checkCause<S, R>(
  kind: Updatable<S, R>,
  { parent, stored: ledger }: Input,
  writes: WriteState,
  plane: ControlPlane,
  cause: Cause | "create",
): Result | undefined {
  const { noun } = kind;
  const live = liveRecord(ledger, parent);
  if (cause === "moved" && live)
    return unheardFrom(plane, kind.reasons.coderFailed) ?? deploymentChanged(parent, noun, live);
  if (cause === "changed")
    return invalidSpec(`${kind.reasons.immutable}: cannot change once the ${noun} exists`);
  if (cause === "gone" && writes.held?.id === live?.id) {
    const first = importIDOf(parent) ? `remove the annotation ${IMPORT_ANNOTATION} and ` : "";
    const advice = `To create it again, ${first}edit any field of the spec.`;
    const deleted = checkDeleted(parent, writes.held?.generation, {
      reason: "DeletedExternally",
      noun,
      advice,
    });
    if (deleted) return deleted;
  }
  const inherited = ledger.records.find(({ legacyLabel }) => legacyLabel);
  if (!inherited) return undefined;
  return inherited.problem
    ? problemResult(inherited.problem, kind.reasons)
    : reconciling("ConfirmingCreate", `Looking for the ${noun} that the Go operator was creating.`);
}

export function whyForbidden<S, R>(
  kind: Updatable<S, R>,
  input: Input,
  writes: WriteState,
  plane: ControlPlane,
  values: Values,
  cause: Cause | "create",
): Result | undefined {
  const { parent, context } = input;
  const { refusal } = writes;
  const hashes = keyedHashes(context.marks, parent.metadata.uid);
  const rejected =
    cause === "create" && refusal && hashes.matches(refusal.request, createRequest(parent, values));
  return (
    checkCause(kind, input, writes, plane, cause) ??
    checkImport(parent, plane) ??
    kind.checkNewName?.(parent, plane) ??
    (rejected ? problemResult(refusal.problem, kind.reasons) : undefined)
  );
}
