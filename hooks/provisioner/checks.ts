// What must hold before anything is sent to Coder. No check here does any I/O.
import { type Access, targetGrant } from "../../src/access/binding.ts";
import { checkPodsCanVerify, type ControlPlane } from "../../src/access/control-plane.ts";
import type { Grant } from "../../src/access/grant.ts";
import { checkPodCredentials } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import {
  firstUnready,
  ready,
  type Report,
  report,
  stalled,
  type Verdict,
} from "../../src/kube/conditions.ts";
import { findDeployment } from "../../src/kube/deployment.ts";
import { checkInputs, inputsOfSettings } from "../../src/kube/pod-inputs.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { checkSecretName } from "../../src/owner/adoption.ts";
import { checkChildNames, nameTaken } from "../../src/owner/child-names.ts";
import { findPlane } from "../../src/owner/target.ts";
import { checkCoderAtRoot } from "../../src/startup/coder-url.ts";
import { rightsNames } from "./children.ts";
import type { Spec } from "./schema.ts";
import { labelsOf, secretRefOf, workloadName } from "./spec.ts";
import { checkDaemonStartup } from "./startup.ts";

export const RESERVED = { env: ["CODER_URL", "CODER_PROVISIONER_DAEMON_KEY"], flags: ["url", "key"] };

export interface Checks {
  reports: Report[];
  /** The first check that failed. */
  fault: Verdict | undefined;
  /** A check of the credentials or the pods failed, so nothing at all may change. */
  frozen: boolean;
  /** The token for the target, if every check passed. */
  grant?: Grant | undefined;
}

export function checkPodSecrets({ parent, related }: SyncRequest, spec: Spec, url: string, access: Access) {
  return checkPodCredentials(spec, url, (name) => findSecret(related, parent, name), access.planes);
}

/**
 * Only a control plane can take the name of a pool's Deployment by accident. Relating every pool to its Deployment's
 * name would make Metacontroller test each status change of each Deployment against all pools.
 */
function checkDeploymentName({ parent, children }: SyncRequest, { planes }: Access): Verdict | undefined {
  const name = workloadName(parent);
  const rival = planes.some((plane) => plane.metadata.name === name && !plane.spec?.external);
  return rival && !findDeployment(children, parent, name)
    ? nameTaken({ kind: "Deployment", name }, `CoderControlPlane ${name}`)
    : undefined;
}

/** Whether a pod on this spec could start. It reads the spec's Secrets, so it comes after their owners' consent. */
export function checkPods(request: SyncRequest, spec: Spec): Verdict | undefined {
  return firstUnready(checkInputs(request, inputsOfSettings(spec)), checkDaemonStartup(request, spec));
}

function checkCredentials(request: SyncRequest, spec: Spec, url: string | undefined, access: Access) {
  const { parent } = request;
  return (
    checkReserved(spec, RESERVED) ??
    checkSecretName(request, {
      name: secretRefOf(parent, spec).name,
      field: "spec.key.secretName",
      reason: "KeySecretNotOwned",
      labels: labelsOf(parent),
      childTypes: "secret,serviceaccount,role,rolebinding,deployment",
    }) ??
    checkChildNames(request, rightsNames(parent, spec), labelsOf(parent)) ??
    checkDeploymentName(request, access) ??
    (url === undefined ? undefined : checkPodSecrets(request, spec, url, access))
  );
}

/** An entitlement that is not known yet is left to Coder's own gate. */
function checkEntitlement({ metadata, status }: ControlPlane): Verdict {
  return status?.externalProvisionerDaemonsEntitlement === "not_entitled"
    ? stalled(
        "NotEntitled",
        `The Coder of control plane ${metadata.name} is not licensed for external provisioners, so the key cannot change. Add a licence to it.`,
      )
    : ready("Entitled", "Coder is licensed for external provisioners.");
}

export function runChecks(request: SyncRequest, spec: Spec, access: Access): Checks {
  const { plane, url, fault } = findPlane(access, spec.controlPlaneRef.name, "ControlPlaneUnavailable");
  const reports = [
    report("ControlPlaneReady", fault ?? ready("ControlPlaneAvailable", `Coder is at ${url}.`)),
  ];
  const underPath = checkCoderAtRoot(url);
  if (underPath) return { reports, fault: underPath, frozen: true };
  const refused = checkCredentials(request, spec, url, access);
  if (refused)
    return { reports: [...reports, report("CredentialsReady", refused)], fault: refused, frozen: true };
  if (!plane) return { reports, fault, frozen: false };
  const unfit = checkPods(request, spec) ?? checkPodsCanVerify(plane);
  if (unfit) return { reports, fault: unfit, frozen: true };

  const token = targetGrant(access, plane);
  const entitlement = checkEntitlement(plane);
  reports.push(
    report("CredentialsReady", ready("CredentialsAccepted", "Every Secret that the spec names may be used.")),
    report(
      "OperatorAccessReady",
      token.fault ?? ready("OperatorAccessReady", "The control plane has a token."),
    ),
  );
  if (token.grant) reports.push(report("ExternalProvisionersEntitled", entitlement));
  const failed = firstUnready(token.fault, entitlement);
  return { reports, fault: failed, frozen: false, grant: failed ? undefined : token.grant };
}
