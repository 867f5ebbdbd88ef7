// Whether the cluster is ready for a take-over, and what its stored objects stand to lose.
import { Value } from "@sinclair/typebox/value";
import { API_GROUP } from "../../kube/kinds.ts";
import type { KubeObject, Manifest } from "../../kube/objects.ts";
import { fieldPath } from "../../kube/parse.ts";
import { admissionFaults } from "../admission.ts";
import {
  composites,
  type Input,
  joinPlans,
  nameOf,
  noteOn,
  ofKind,
  type Parent,
  parentsIn,
  type Plan,
} from "./plan.ts";

const OPERATOR = "coder-k8s";
const OPERATOR_IMAGE = /(^|\/)coder-k8s([:@]|$)/;

type PodSpec = { containers?: { image?: string }[] };
type Workload = KubeObject & {
  spec?: PodSpec & { replicas?: number; template?: { spec?: PodSpec } };
  status?: { replicas?: number; phase?: string };
};
type Lease = KubeObject & {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
};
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
function operatorSigns(input: Input): string[] {
  const deployments = ofKind<Workload>(input, "Deployment").filter(({ metadata, spec, status }) => {
    const named = metadata.name === OPERATOR && metadata.namespace === input.operatorNamespace;
    return (named || runsOperator(spec?.template?.spec)) && (spec?.replicas || status?.replicas);
  });
  const pods = ofKind<Workload>(input, "Pod").filter(
    ({ spec, status }) => runsOperator(spec) && !["Succeeded", "Failed"].includes(status?.phase ?? ""),
  );
  const leases = ofKind<Lease>(input, "Lease").filter(({ metadata, spec = {} }) => {
    const heldUntil = Date.parse(spec.renewTime ?? "") + (spec.leaseDurationSeconds ?? 0) * 1000;
    return metadata.name.includes(OPERATOR) && spec.holderIdentity && heldUntil > input.now;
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
  return {
    blockers: names
      ? [
          `These CRDs are missing or not this release's: ${names}. Settle the notes, then run: kubectl apply -k manifests/crds`,
        ]
      : [],
    notes: foreign.map(
      ({ metadata }) =>
        `${metadata.name} is not taken over. Only the Go operator can finalize its objects, so delete them while it runs.`,
    ),
  };
}

/** Once the CRDs are replaced the API server hides unknown fields, so only a plan made before then can name them. */
function checkStored({ object, hook: { resource, preview } }: Parent): Plan {
  const { apiVersion, kind, metadata, spec = {}, status = {} } = object;
  const unknownIn = (field: "spec" | "status", value: unknown) => {
    const manifest: Manifest = { apiVersion, kind, metadata: { name: metadata.name }, spec: value };
    return admissionFaults({ ...resource, spec: resource[field] }, manifest)
      .filter((fault) => fault.includes(": unknown field"))
      .map((fault) => fault.replace(/^spec(.*): unknown field.*/s, `${field}$1`));
  };
  const dropped = [...unknownIn("spec", spec), ...unknownIn("status", status)];
  const unreadable = Value.Errors(resource.status, status).First();
  const rendered = preview?.(object, [], { allowExtraRules: false });
  const notes = [
    dropped.length > 0 && `the new CRD drops ${dropped.join(", ")}.`,
    unreadable && `it cannot be synced until ${fieldPath("status", unreadable.path)} is corrected.`,
    rendered &&
      "fault" in rendered &&
      `it would stall as ${rendered.fault.reason}: ${rendered.fault.message}`,
  ];
  return joinPlans(...notes.map((note) => (note ? noteOn(object, note) : {})));
}

function kindsNote({ object, hook }: Parent): Partial<Plan> {
  const note = hook.takeOverNote?.(object);
  return note ? noteOn(object, note) : {};
}

export function checkReadiness(input: Input): Plan {
  return joinPlans(
    { blockers: operatorSigns(input) },
    checkCrds(input),
    ...parentsIn(input).map(kindsNote),
    ...parentsIn(input).map(checkStored),
  );
}
