// Whoever writes an object's status chooses what we delete. For a tenant we delete with another namespace's token,
// and a namespace's own roles often allow everything on coder.com, so the API server must refuse that write.
import type { ResourceDefinition } from "../controller/hook.ts";
import { API_GROUP, CLEANUP } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { NAME } from "./values.ts";

const POLICY = `${NAME}-tenant-status`;
const apiVersion = "admissionregistration.k8s.io/v1";

const IS_TENANT =
  "has(oldObject.spec.controlPlaneRef) && has(oldObject.spec.controlPlaneRef.namespace) && " +
  "oldObject.spec.controlPlaneRef.namespace != request.namespace";

/** Only a cluster-wide role can grant this, and whoever has it can already have anything deleted. Metacontroller has it. */
const IS_TRUSTED = `authorizer.group('${API_GROUP}').resource('${CLEANUP.plural}').subresource('status').check('update').allowed()`;

export function tenantStatusPolicy(resources: ResourceDefinition[]): Manifest[] {
  const dependents = resources.filter(({ spec }) => "controlPlaneRef" in spec.properties);
  const rule = {
    apiGroups: [API_GROUP],
    apiVersions: ["*"],
    operations: ["UPDATE"],
    resources: dependents.map(({ plural }) => `${plural}/status`),
  };
  const message =
    "only Metacontroller may write the status of an object whose control plane is in another namespace";
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name: POLICY },
      spec: {
        failurePolicy: "Fail",
        matchConstraints: { resourceRules: [rule] },
        matchConditions: [{ name: "is-tenant", expression: IS_TENANT }],
        validations: [{ expression: IS_TRUSTED, reason: "Forbidden", message }],
      },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name: POLICY },
      spec: { policyName: POLICY, validationActions: ["Deny"] },
    },
  ];
}
