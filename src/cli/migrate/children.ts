// Makes the Go operator's children Metacontroller's.
import { DEFAULT_POLICY } from "../../controller/hook.ts";
import { sameJSON } from "../../kube/canonical.ts";
import { INSTANCE_LABEL, MANAGED_BY, MANAGED_BY_LABEL } from "../../kube/names.ts";
import { annotation, controllerOf, isDeleting, type KubeObject, type Manifest } from "../../kube/objects.ts";
import { LAST_APPLIED } from "../../kube/restate.ts";
import { OWNER_ANNOTATION } from "../../ledger/secret.ts";
import {
  CHILD_LABEL,
  DECORATOR_ANNOTATION,
  decoratorFor,
  type Input,
  ofKind,
  type Parent,
  patchMetadata,
  remove,
  type Step,
} from "./plan.ts";

/** Secrets come last: a running hook pauses until it sees its Secret, and by then must see the other children. */
export const CHILD_KINDS = [
  "ServiceAccount",
  "Role",
  "RoleBinding",
  "Service",
  "Ingress",
  "HTTPRoute",
  "Deployment",
  "Secret",
];
const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

type Labels = Record<string, string>;
interface WorkloadSpec {
  selector?: { matchLabels?: Labels };
  template?: { metadata?: { labels?: Labels; annotations?: Labels } };
  ports?: { nodePort?: number }[];
}

const specOf = (object: KubeObject | Manifest) => (object.spec ?? {}) as WorkloadSpec;

export function wantedChildren({ object, hook }: Parent): Manifest[] {
  const preview = hook.preview?.(object, [], { ...DEFAULT_POLICY, allowExtraRules: true });
  return preview && "children" in preview ? preview.children : [];
}

/** A child that the hook does not want is deleted once it is labelled, so a similar object must not match. */
export function belongsTo(parent: KubeObject, child: KubeObject, wanted: Manifest | undefined): boolean {
  const labels = child.metadata.labels ?? {};
  const owner = controllerOf(child);
  if (owner)
    return owner.uid === parent.metadata.uid && (!!wanted || labels[MANAGED_BY_LABEL] === MANAGED_BY);
  // Metacontroller has removed its owner. With our label or annotation it comes from a restore, and a person must decide.
  if (!wanted || labels[CHILD_LABEL] || annotation(child, OWNER_ANNOTATION)) return false;
  // The Secret of a gateway key does not say who manages it.
  const telltale = annotation(child, "coder.com/ai-gateway-key-id")
    ? "app.kubernetes.io/name"
    : MANAGED_BY_LABEL;
  return [telltale, INSTANCE_LABEL].every((key) => labels[key] === wanted.metadata.labels?.[key]);
}

/** Metacontroller removes only fields that it applied itself. This lists the Go operator's fields as applied. */
function asLastApplied(child: KubeObject): object | undefined {
  const { template, ports } = specOf(child);
  if (annotation(child, LAST_APPLIED)) return undefined;
  if (child.kind === "Service")
    return { spec: { ports: ports?.map((port) => ({ ...port, nodePort: undefined })) } };
  if (child.kind !== "Deployment") return undefined;
  const { labels, annotations } = template?.metadata ?? {};
  const metadata = { labels, annotations: annotations && { ...annotations, [RESTARTED_AT]: undefined } };
  return { spec: { template: { ...template, metadata } } };
}

/** A selector cannot be changed. If the new one matches the pods, the new Deployment takes them over. */
function replaceDeployment(child: KubeObject, wanted: Manifest): Step {
  const podLabels = specOf(child).template?.metadata?.labels ?? {};
  const selected = Object.entries(specOf(wanted).selector?.matchLabels ?? {});
  return selected.every(([key, value]) => podLabels[key] === value)
    ? remove(child, "it has another selector. Its pods keep running", { orphan: true })
    : remove(child, "it has another selector. ITS PODS STOP until coder-sync makes it again");
}

function takeChild(input: Input, { object, hook }: Parent, child: KubeObject, wanted?: Manifest): Step[] {
  const { uid } = object.metadata;
  const decorator = decoratorFor(input.hooks, hook.resource.plural, `${child.kind.toLowerCase()}s`);
  if (decorator) {
    if (!controllerOf(child) || annotation(child, DECORATOR_ANNOTATION)) return [];
    const annotations = { [DECORATOR_ANNOTATION]: decorator };
    return [patchMetadata(child, `hand to ${decorator}`, { annotations })];
  }
  if (child.metadata.labels?.[CHILD_LABEL] === uid) return [];
  // A new Deployment would replace the pods. If they hold data, the hook keeps the old Deployment.
  const replaceable = child.kind === "Deployment" && !hook.mayHoldDataInPod?.(object);
  if (replaceable && wanted && !sameJSON(specOf(child).selector, specOf(wanted).selector))
    return [replaceDeployment(child, wanted)];
  const applied = asLastApplied(child);
  const annotations = applied && { [LAST_APPLIED]: JSON.stringify(applied) };
  const summary = `label as a child of ${object.kind} ${object.metadata.name}`;
  return [patchMetadata(child, summary, { labels: { [CHILD_LABEL]: uid }, annotations })];
}

export function takeChildren(input: Input, parent: Parent): Step[] {
  const { object } = parent;
  const manifests = wantedChildren(parent);
  return CHILD_KINDS.flatMap((kind) => ofKind(input, kind))
    .filter((child) => child.metadata.namespace === object.metadata.namespace && !isDeleting(child))
    .flatMap((child) => {
      const wanted = manifests.find(
        ({ kind, metadata }) => kind === child.kind && metadata.name === child.metadata.name,
      );
      return belongsTo(object, child, wanted) ? takeChild(input, parent, child, wanted) : [];
    });
}
