// Whether the cluster is ready for a take-over, and what its stored objects stand to lose.
import { Value } from "@sinclair/typebox/value";
import type { Deployment } from "kubernetes-types/apps/v1.js";
import type { Lease } from "kubernetes-types/coordination/v1.js";
import type { Pod, PodSpec } from "kubernetes-types/core/v1.js";
import { DEFAULT_POLICY } from "../../controller/hook.ts";
import { API_GROUP } from "../../kube/kinds.ts";
import { type KubeObject, type Live, nameOf } from "../../kube/objects.ts";
import { fieldPath } from "../../kube/parse.ts";
import { admissionFaults } from "../admission.ts";
import {
  composites,
  type Input,
  joinPlans,
  noteOn,
  ofKind,
  type Parent,
  parentsIn,
  type Plan,
} from "./plan.ts";

const OPERATOR = "coder-k8s";
const OPERATOR_IMAGE = /(^|\/)coder-k8s([:@]|$)/;

type Crd = KubeObject & {
  spec: {
    group: string;
    names: { plural: string };
    versions: { schema?: { openAPIV3Schema?: { properties?: { status?: { properties?: object } } } } }[];
  };
};

const runsOperator = (pod: PodSpec | undefined) =>
  pod?.containers?.some(({ image = "" }) => OPERATOR_IMAGE.test(image));

/** Two operators would fight over every object. */
function checkOperatorStopped(input: Input): string[] {
  const deployments = ofKind<Live<Deployment>>(input, "Deployment").filter(({ metadata, spec, status }) => {
    const named = metadata.name === OPERATOR && metadata.namespace === input.operatorNamespace;
    return (named || runsOperator(spec?.template?.spec)) && (spec?.replicas || status?.replicas);
  });
  const pods = ofKind<Live<Pod>>(input, "Pod").filter(
    ({ spec, status }) => runsOperator(spec) && !["Succeeded", "Failed"].includes(status?.phase ?? ""),
  );
  const leases = ofKind<Live<Lease>>(input, "Lease").filter(({ metadata, spec = {} }) => {
    const expiresAt = Date.parse(spec.renewTime ?? "") + (spec.leaseDurationSeconds ?? 0) * 1000;
    return metadata.name.includes(OPERATOR) && spec.holderIdentity && expiresAt > input.now;
  });
  return [
    ...deployments.map(
      ({ metadata: { namespace, name } }) =>
        `The Go operator still runs. Run: kubectl -n ${namespace} scale deployment ${name} --replicas=0`,
    ),
    ...[...pods, ...leases].map((sign) => `The Go operator has not stopped yet: see ${nameOf(sign)}.`),
  ];
}

function checkCrds(input: Input): Partial<Plan> {
  const crds = ofKind<Crd>(input, "CustomResourceDefinition").filter(({ spec }) => spec.group === API_GROUP);
  const resources = composites(input.hooks).map(({ resource }) => resource);
  // An older CRD would silently prune what the plan writes to a status.
  const outdated = resources.filter(({ plural, status }) => {
    const [version] = crds.find(({ spec }) => spec.names.plural === plural)?.spec.versions ?? [];
    const stored = version?.schema?.openAPIV3Schema?.properties?.status?.properties ?? {};
    return Object.keys(status.properties).some((field) => !Object.hasOwn(stored, field));
  });
  const foreign = crds.filter(({ spec }) => !resources.some(({ plural }) => plural === spec.names.plural));
  const names = outdated.map(({ plural }) => plural).join(", ");
  const advice = "Settle the notes, then run: kubectl apply -k manifests/crds";
  return {
    blockers: names ? [`These CRDs are missing or not this release's: ${names}. ${advice}`] : [],
    notes: foreign.map(
      ({ metadata }) =>
        `${metadata.name} is not taken over. Only the Go operator can finalize its objects, so delete them while it runs.`,
    ),
  };
}

/** Once the CRDs are replaced the API server hides unknown fields, so only a plan made before then can name them. */
function checkStored({ object, hook: { resource, preview } }: Parent, { clusterDomain }: Input): Plan {
  const { apiVersion, kind, metadata, spec = {}, status = {} } = object;
  const unknownIn = (field: "spec" | "status", value: unknown) => {
    const manifest = { apiVersion, kind, metadata: { name: metadata.name }, spec: value };
    return admissionFaults({ ...resource, spec: resource[field] }, manifest)
      .filter((fault) => fault.includes(": unknown field"))
      .map((fault) => fault.replace(/^spec(.*): unknown field.*/s, `${field}$1`));
  };
  const dropped = [...unknownIn("spec", spec), ...unknownIn("status", status)];
  const unreadable = Value.Errors(resource.status, status).First();
  const rendered = preview?.(object, [], { ...DEFAULT_POLICY, clusterDomain });
  const fault = rendered && "fault" in rendered && rendered.fault;
  const notes = [
    dropped.length > 0 && `the new CRD drops ${dropped.join(", ")}.`,
    unreadable && `it cannot be synced until ${fieldPath("status", unreadable.path)} is corrected.`,
    fault && `it would stall as ${fault.reason}: ${fault.message}`,
  ];
  return joinPlans(...notes.map((note) => noteOn(object, note)));
}

export function checkReadiness(input: Input): Plan {
  const parents = parentsIn(input);
  const notes = parents.map(({ object, hook }) => noteOn(object, hook.takeOverNote?.(object)));
  const blockers = checkOperatorStopped(input);
  return joinPlans(
    { blockers },
    checkCrds(input),
    ...notes,
    ...parents.map((parent) => checkStored(parent, input)),
  );
}
