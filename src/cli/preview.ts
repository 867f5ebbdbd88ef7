// Works out the children of a set of manifests, with no cluster and no Coder.
import type { CompositeHook, Hook, Policy } from "../controller/hook.ts";
import { API_GROUP, API_VERSION } from "../kube/kinds.ts";
import { shortHash } from "../kube/names.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import { specParser } from "../kube/parse.ts";
import { admissionFaults } from "./admission.ts";
import { isObject, type ManifestDocument } from "./manifest-files.ts";

export interface PreviewOptions extends Policy {
  /** For objects that name none. */
  namespace: string;
}

export interface Previews {
  parents: { title: string; children: Manifest[] }[];
  faults: string[];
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
  const hidden = ["data", "stringData"].filter((field) => child[field]);
  return {
    ...child,
    ...Object.fromEntries(hidden.map((key) => [key, mapValues(child[key], () => "<hidden>")])),
  };
}

/** A condition's message runs its faults together; here each gets a line. */
function splitFaults(message: string): string[] {
  return message.replace(/\. Correct the spec\.$/, "").split(/; (?=spec\b)/);
}

export function previewAll(
  hooks: readonly Hook[],
  documents: readonly ManifestDocument[],
  { namespace, ...policy }: PreviewOptions,
): Previews {
  const composites = hooks.filter((hook): hook is CompositeHook => hook.type === "composite");
  const kinds = new Map(
    composites.map((hook) => [hook.resource.kind, { ...hook, parse: specParser(hook.resource.spec) }]),
  );
  const objects = documents.map(({ manifest }) =>
    asStored(manifest, kinds.get(manifest.kind)?.resource.clusterScoped ? undefined : namespace),
  );
  const parents: Previews["parents"] = [];
  const titles = new Set<string>();

  function faultsOf(manifest: Manifest, parent: KubeObject): string[] {
    if (manifest.apiVersion.split("/")[0] !== API_GROUP) return [];
    if (manifest.apiVersion !== API_VERSION) return [`apiVersion: must be ${API_VERSION}`];
    const hook = kinds.get(manifest.kind);
    if (!hook) return [`kind: must be one of ${[...kinds.keys()].join(", ")}`];

    const { fault } = hook.parse(parent);
    const refusals = [
      ...admissionFaults(hook.resource, manifest),
      ...(fault ? splitFaults(fault.message) : []),
    ];
    if (refusals.length > 0) return refusals;

    const { namespace: home, name } = parent.metadata;
    const title = `${parent.kind} ${home ? `${home}/` : ""}${name}`;
    if (titles.has(title)) return [`metadata.name: ${title} is defined twice`];
    titles.add(title);

    const neighbours = objects.filter((other) => other !== parent && other.metadata.namespace === home);
    const preview = hook.preview?.(parent, neighbours, policy) ?? { children: [] };
    if ("fault" in preview) return splitFaults(preview.fault.message);
    parents.push({ title, children: preview.children.map(withoutSecretValues) });
    return [];
  }

  const faults = documents.flatMap(({ manifest, locate }, index) =>
    faultsOf(manifest, objects[index] as KubeObject).map(locate),
  );
  return { parents, faults };
}
