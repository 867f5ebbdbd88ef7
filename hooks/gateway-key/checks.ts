// What must hold before a key is made or a gateway runs. No check here does any I/O.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { checkImport, importIDOf } from "../../src/controller/control-plane-ref.ts";
import type { Target } from "../../src/controller/dependent.ts";
import { type Input, pause, type Paused } from "../../src/controller/kind.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { MANAGED_BY_LABEL } from "../../src/kube/names.ts";
import { checkServerNames, checkServerSecrets, checkServerStarts } from "../../src/workload/server-checks.ts";
import { checkCoderAtRoot } from "../../src/workload/startup/coder-url.ts";
import { GATEWAY } from "./gateway.ts";
import { parseStatus, type Spec, underGateway } from "./schema.ts";

export interface CheckedKey extends Target<Spec> {
  importID: string | undefined;
  /** Why no key may be made or imported. */
  refusal: Result | undefined;
}

export function checkAllowed(plane: ControlPlane | undefined): Result | undefined {
  if (!plane || plane.spec?.aiGateway?.allowKeys) return undefined;
  const advice = "Set its spec.aiGateway.allowKeys to true. Until then no key is made or rotated.";
  return stalled("NotAllowed", `Control plane ${plane.metadata.name} allows no gateway keys. ${advice}`);
}

function checkSecret(input: Input, { secretName: name }: Spec): Result | undefined {
  // The Go operator's Secret has all of our labels but this one.
  const { [MANAGED_BY_LABEL]: _ours, ...labels } = GATEWAY.secretLabels(input.parent);
  const field = "the spec.secretName of a new object";
  const wanted = { name, field, reason: "SecretNotOwned", labels, childTypes: "secret" };
  return checkSecretName(input, { ...wanted, imports: importIDOf(input.parent) !== undefined });
}

function checkGateway(input: Input, { spec: { gateway }, plane }: Target<Spec>): Result | undefined {
  const url = plane?.status?.url;
  const taken = gateway && underGateway(checkServerNames(GATEWAY, input, gateway));
  if (taken || !gateway || !url) return taken;
  return (
    checkCoderAtRoot(url) ??
    underGateway(checkServerSecrets(input, gateway, url)) ??
    checkServerStarts(GATEWAY, input, gateway, plane)
  );
}

export function check(input: Input, target: Target<Spec>): CheckedKey | Paused {
  const { parent } = input;
  const { spec, plane } = target;
  // The annotation stays after an import, and must not hold up a later key.
  const importID = parseStatus(parent).attempts ? undefined : importIDOf(parent);
  const importRefusal = plane && importID ? checkImport(parent, plane) : undefined;
  const taken = checkSecret(input, spec);
  // A Secret that is handed over goes with the object, so nobody is asked for one that cannot be imported.
  const unfit = taken ? (importRefusal ?? taken) : checkGateway(input, target);
  if (unfit) return pause(unfit);
  const fault = checkAllowed(plane) ?? target.fault;
  const refusal = fault ?? importRefusal;
  return { ...target, fault, refusal, importID: refusal ? undefined : importID };
}
