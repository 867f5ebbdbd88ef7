// What must hold before anything is sent to Coder. No check here does any I/O.
import { tokenForNewWork } from "../../src/access/binding.ts";
import { checkPodsCanVerify, type ControlPlane } from "../../src/access/control-plane.ts";
import { readCredential } from "../../src/access/credential.ts";
import type { OperatorToken } from "../../src/access/operator-token.ts";
import { checkPodCredentials } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { checkChildNames, nameTaken } from "../../src/controller/child-names.ts";
import { CREDENTIALS_ACCEPTED, findPlane, HAS_TOKEN } from "../../src/controller/control-plane-ref.ts";
import { type Checked, type Input, pause, type Paused } from "../../src/controller/kind.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import {
  condition,
  type Condition,
  conditionsFrom,
  firstUnready,
  ready,
  type Result,
  stalled,
} from "../../src/kube/conditions.ts";
import { DEPLOYMENTS } from "../../src/kube/kinds.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { findDeployment } from "../../src/workload/deployment.ts";
import { checkInputs, inputsOfSettings } from "../../src/workload/pod-inputs.ts";
import { checkCoderAtRoot } from "../../src/workload/startup/coder-url.ts";
import { rightsOf } from "./children.ts";
import type { Spec } from "./schema.ts";
import { labelsOf, parseSpec, secretRefOf, workloadName } from "./spec.ts";
import { checkDaemonStartup } from "./startup.ts";

export const RESERVED = { env: ["CODER_URL", "CODER_PROVISIONER_DAEMON_KEY"], flags: ["url", "key"] };

export interface CheckedPool extends Checked {
  spec: Spec;
  /** The conditions that the checks have settled. `render` decides whether they are worth their room. */
  findings: Condition[];
  /** The control plane's token, if every check passed. */
  operatorToken?: OperatorToken;
  /** The value of `spec.key.secretRef`, and the control plane at whose URL its owner allows it to be used. */
  given?: { value: string; plane: ControlPlane; url: string };
}

export function checkPodSecrets({ parent, related, access }: Input, spec: Spec, url: string) {
  return checkPodCredentials(spec, url, (name) => findSecret(related, parent, name), access.planes);
}

/**
 * Only a control plane can take the name of a pool's Deployment by accident. Relating every pool to its Deployment's
 * name would make Metacontroller test each status change of each Deployment against all pools.
 */
function checkDeploymentName({ parent, children, access }: Input): Result | undefined {
  const name = workloadName(parent);
  const rival = access.planes.some((plane) => plane.metadata.name === name && !plane.spec?.external);
  return rival && !findDeployment(children, parent, name)
    ? nameTaken({ type: DEPLOYMENTS, name }, `CoderControlPlane ${name}`)
    : undefined;
}

/** Whether a pod on this spec could start. It reads the spec's Secrets, so it comes after their owners' consent. */
export function checkPods(request: SyncRequest, spec: Spec): Result | undefined {
  return firstUnready(checkInputs(request, inputsOfSettings(spec)), checkDaemonStartup(request, spec));
}

function checkOwnSecret(request: SyncRequest, spec: Spec): Result | undefined {
  const { parent } = request;
  return checkSecretName(request, {
    name: secretRefOf(parent, spec).name,
    field: "spec.key.secretName",
    reason: "KeySecretNotOwned",
    labels: labelsOf(parent),
    childTypes: "secret,serviceaccount,role,rolebinding,deployment",
  });
}

function readGivenKey({ parent, related, access }: Input, spec: Spec, url: string) {
  const use = { ...secretRefOf(parent, spec), field: "spec.key.secretRef", destinations: [url] };
  return readCredential(findSecret(related, parent, use.name), { ...use, form: "token" }, access.planes);
}

function checkCredentials(request: Input, spec: Spec, url: string | undefined) {
  const { parent } = request;
  return (
    checkReserved(spec, RESERVED) ??
    (spec.key?.secretRef ? undefined : checkOwnSecret(request, spec)) ??
    checkChildNames(request, rightsOf(parent, spec), labelsOf(parent)) ??
    checkDeploymentName(request) ??
    (url === undefined ? undefined : checkPodSecrets(request, spec, url))
  );
}

/** An entitlement that is not known yet is left to Coder's own gate. */
function checkEntitlement({ metadata, status }: ControlPlane): Result {
  return status?.externalProvisionerDaemonsEntitlement === "not_entitled"
    ? stalled(
        "NotEntitled",
        `The Coder of control plane ${metadata.name} is not licensed for external provisioners, so no daemon can connect and the key cannot change. Add a licence to it.`,
      )
    : ready("Entitled", "Coder is licensed for external provisioners.");
}

export function check(input: Input): CheckedPool | Paused {
  const { spec, fault: invalid } = parseSpec(input.parent);
  if (invalid) return pause(invalid);
  const { plane, url, result } = findPlane(input);
  const found = [condition("ControlPlaneReady", result)];
  const underPath = checkCoderAtRoot(url);
  if (underPath) return pause(underPath, found);
  const key = url !== undefined && spec.key?.secretRef ? readGivenKey(input, spec, url) : undefined;
  const refused = key?.fault ?? checkCredentials(input, spec, url);
  if (refused) return pause(refused, [...found, condition("CredentialsReady", refused)]);
  if (!plane) return { spec, findings: found, fault: result };
  const unfit = checkPods(input, spec) ?? checkPodsCanVerify(plane);
  if (unfit) return pause(unfit, found);

  const token = tokenForNewWork(input.access, plane);
  const entitlement = token.operatorToken && checkEntitlement(plane);
  const failed = firstUnready(token.fault, entitlement);
  const conditions = conditionsFrom({
    CredentialsReady: CREDENTIALS_ACCEPTED,
    OperatorAccessReady: token.fault ?? HAS_TOKEN,
    ExternalProvisionersEntitled: entitlement,
  });
  const given = key?.value === undefined ? undefined : { value: key.value, plane, url };
  // A given key works without a token, but the job queue cannot be read without one.
  const needsToken = !given || spec.autoscaling;
  return {
    spec,
    given,
    findings: [...found, ...conditions],
    fault: needsToken ? failed : firstUnready(entitlement),
    operatorToken: failed ? undefined : token.operatorToken,
  };
}
