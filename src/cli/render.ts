// `coder-sync render`: works out the children of a set of manifests, with no cluster and no Coder.
import { Value } from "@sinclair/typebox/value";
import { checkChildSizes } from "../controller/child-size.ts";
import { DEFAULT_POLICY, type Hook, type Policy } from "../controller/hook.ts";
import { API_GROUP, API_VERSION } from "../kube/kinds.ts";
import { shortHash } from "../kube/names.ts";
import { type KubeObject, type Manifest, nameOf } from "../kube/objects.ts";
import { specParser } from "../kube/parse.ts";
import { finalPodFaults } from "../workload/final-pod.ts";
import { admissionFaults, Namespace } from "./admission.ts";
import { toYAML } from "./kubectl-yaml.ts";
import { isObject, type ManifestDocument, readManifests } from "./manifest-files.ts";

interface RenderOptions extends Partial<Policy> {
  /** For objects that name none. */
  namespace: string;
}

interface Parent {
  title: string;
  children: Manifest[];
}

function mapValues(fields: unknown, change: (value: unknown) => string): Record<string, string> {
  const entries = Object.entries(isObject(fields) ? fields : {});
  return Object.fromEntries(entries.map(([key, value]) => [key, change(value)]));
}

/** The object as the API server would first store it. An exported status is left behind, as it is on apply. */
function asStored(manifest: Manifest, defaultNamespace: string | undefined): KubeObject {
  const { status: _status, stringData, ...object } = manifest;
  const { name, labels, annotations } = manifest.metadata;
  const namespace = defaultNamespace && (manifest.metadata.namespace || defaultNamespace);
  const uid = `00000000-0000-0000-0000-0000${shortHash(`${manifest.kind}/${namespace}/${name}`)}`;
  if (manifest.kind === "Secret")
    object.data = {
      ...mapValues(object.data, String),
      ...mapValues(stringData, (value) => Buffer.from(String(value)).toString("base64")),
    };
  return { ...object, metadata: { name, namespace, labels, annotations, uid, generation: 1 } };
}

function withoutSecretValues(child: Manifest): Manifest {
  if (child.kind !== "Secret") return child;
  const hidden = { ...child };
  for (const key of ["data", "stringData"])
    if (child[key]) hidden[key] = mapValues(child[key], () => "<hidden>");
  return hidden;
}

/** A condition's message runs its faults together; here each gets a line. */
function splitFaults(message: string): string[] {
  return message.replace(/\. Correct the spec\.$/, "").split(/; (?=spec\b)/);
}

function previewAll(
  hooks: readonly Hook[],
  documents: readonly ManifestDocument[],
  { namespace, ...policy }: RenderOptions,
) {
  const composites = hooks.filter((hook) => hook.type === "composite");
  const kinds = new Map(
    composites.map((hook) => [hook.resource.kind, { ...hook, parse: specParser(hook.resource.spec) }]),
  );
  const objects = documents.map(({ manifest }) =>
    asStored(manifest, kinds.get(manifest.kind)?.resource.clusterScoped ? undefined : namespace),
  );
  const parents: Parent[] = [];
  const titles = new Set<string>();

  function faultsOf(manifest: Manifest, parent: KubeObject): string[] {
    if (manifest.apiVersion.split("/")[0] !== API_GROUP) return [];
    if (manifest.apiVersion !== API_VERSION) return [`apiVersion: must be ${API_VERSION}`];
    const hook = kinds.get(manifest.kind);
    if (!hook) return [`kind: must be one of ${[...kinds.keys()].join(", ")}`];

    const { fault } = hook.parse(parent);
    const refusals = admissionFaults(hook.resource, manifest);
    if (fault) refusals.push(...splitFaults(fault.message));
    if (refusals.length > 0) return refusals;

    const title = nameOf(parent);
    if (titles.has(title)) return [`metadata.name: ${title} is defined twice`];
    titles.add(title);

    const home = parent.metadata.namespace;
    const neighbours = objects.filter((other) => other !== parent && other.metadata.namespace === home);
    const preview = hook.preview?.(parent, neighbours, { ...DEFAULT_POLICY, ...policy }) ?? { children: [] };
    if ("fault" in preview) return splitFaults(preview.fault.message);
    const tooLarge = checkChildSizes(preview.children);
    if (tooLarge) return [tooLarge.message];
    const clashes = finalPodFaults(preview.children);
    if (clashes.length > 0) return clashes;
    parents.push({ title, children: preview.children.map(withoutSecretValues) });
    return [];
  }

  const faults = documents.flatMap(({ manifest, locate }, index) =>
    faultsOf(manifest, objects[index] as KubeObject).map(locate),
  );
  return { parents, faults };
}

function print({ title, children }: Parent): string {
  if (children.length === 0) return `# ${title} is valid, and gets no children.\n`;
  return children.map((child) => `---\n# Child of ${title}\n${toYAML(child)}`).join("");
}

/** A field's name may hold a line break or a terminal's escape code. */
function printable(message: string): string {
  return message.replaceAll(/\p{Cc}/gu, (control) => encodeURIComponent(control));
}

/** Any fault leaves `output` empty, so that a pipeline never applies a part. `messages` go to standard error. */
export async function render(hooks: readonly Hook[], paths: string[], options: RenderOptions) {
  if (!options.namespace || !Value.Check(Namespace, options.namespace))
    return { exitCode: 2, output: "", messages: [`--namespace ${Namespace.hint}`] };
  const files = await readManifests(paths);
  const previews = previewAll(hooks, files.documents, options);
  const faults = [...files.faults, ...previews.faults];
  if (faults.length > 0) return { exitCode: 1, output: "", messages: faults.map(printable) };
  const messages = previews.parents.length === 0 ? [`The input holds no ${API_GROUP} object.`] : [];
  return { exitCode: 0, output: previews.parents.map(print).join(""), messages };
}
