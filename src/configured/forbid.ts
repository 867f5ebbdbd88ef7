// When the ledger must not create the thing, although the spec asks for one.
import type { ControlPlane } from "../access/control-plane.ts";
import { findCondition, reconciling, stalled, type Verdict } from "../kube/conditions.ts";
import { annotation, type KubeObject } from "../kube/objects.ts";
import { invalidSpec } from "../kube/parse.ts";
import type { Cause } from "../ledger/adapter.ts";
import { describeRecord, type LedgerRecord } from "../ledger/record.ts";
import { FORGET_ANNOTATION, IMPORT_ANNOTATION } from "../ledger/settle.ts";
import { kubectl, problemStanding } from "../owner/reports.ts";
import type { Call } from "./call.ts";
import { UNTIL_EDITED } from "./converge.ts";
import { sealFor } from "./held.ts";
import type { Values } from "./kind.ts";
import { liveRecord, UUID } from "./stored.ts";

export function importIDOf(parent: KubeObject): string | undefined {
  return annotation(parent, IMPORT_ANNOTATION)?.trim().toLowerCase() || undefined;
}

/** What a rejected create is remembered by. A new value in a Secret is worth another try, as an edit is. */
export function createRequest(parent: KubeObject, values: Values): unknown {
  return ["create", parent.metadata.generation, values];
}

function checkImport(parent: KubeObject, { metadata, spec }: ControlPlane): Verdict | undefined {
  if (importIDOf(parent) === undefined || spec?.allowImports) return undefined;
  const advice = `Set its spec.allowImports to true, or remove the annotation ${IMPORT_ANNOTATION}.`;
  return stalled("ImportNotAllowed", `Control plane ${metadata.name} allows no imports. ${advice}`);
}

function deploymentChanged(parent: KubeObject, noun: string, record: LedgerRecord): Verdict {
  const id = UUID.test(record.id ?? "") ? record.id : "<ID>";
  return stalled(
    "CoderDeploymentChanged",
    `The control plane now reaches another Coder than the one that holds the ${describeRecord(noun, record)}. ` +
      "Point it back, or leave that one behind and create another by running: " +
      kubectl(parent, "annotate", `${FORGET_ANNOTATION}=${id} --overwrite`),
  );
}

/** A control plane keeps the deployment ID that it last heard, and nobody should forget a record over old news. */
function unheardFrom(plane: ControlPlane, reason: string): Verdict | undefined {
  const message = `Control plane ${plane.metadata.name} cannot reach its Coder. When it last could, that was another database.`;
  return findCondition(plane, "CoderReachable")?.status === "False"
    ? reconciling(reason, message)
    : undefined;
}

function checkCause<S, R>(
  { kind, parent, ledger, memory }: Call<S, R>,
  plane: ControlPlane,
  cause: Cause | "create",
): Verdict | undefined {
  const { noun } = kind.adapter;
  const live = liveRecord(ledger, parent);
  if (cause === "moved" && live)
    return unheardFrom(plane, kind.words.coderFailed) ?? deploymentChanged(parent, noun, live);
  if (cause === "changed")
    return invalidSpec(`${kind.words.immutable}: cannot change once the ${noun} exists`);
  if (
    cause === "gone" &&
    memory.held?.id === live?.id &&
    memory.held?.generation === parent.metadata.generation
  ) {
    const first = importIDOf(parent) ? `remove the annotation ${IMPORT_ANNOTATION} and ` : "";
    const advice = `To create it again, ${first}edit any field of the spec.`;
    return stalled("DeletedExternally", `Someone deleted the ${noun} in Coder. ${UNTIL_EDITED} ${advice}`);
  }
  const inherited = ledger.records.find(({ legacyLabel }) => legacyLabel);
  if (!inherited) return undefined;
  return inherited.problem
    ? problemStanding(inherited.problem, kind.words).verdict
    : reconciling("ConfirmingCreate", `Looking for the ${noun} that the Go operator was creating.`);
}

export function forbid<S, R>(call: Call<S, R>, plane: ControlPlane, values: Values, cause: Cause | "create") {
  const { kind, parent, context, memory } = call;
  const { refusal } = memory;
  const seal = sealFor(context.marks, parent.metadata.uid);
  const rejected =
    cause === "create" && refusal && seal.matches(refusal.request, createRequest(parent, values));
  return (
    checkCause(call, plane, cause) ??
    checkImport(parent, plane) ??
    kind.checkNewName?.(parent, plane) ??
    (rejected ? problemStanding(refusal.problem, kind.words).verdict : undefined)
  );
}
