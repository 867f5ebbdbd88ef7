// Lets one description of an object serve both the plain manifests and the chart's templates.
import type { TObject } from "@sinclair/typebox";
import { DEFAULT_NAMESPACE, defaultsOf, NAME } from "./values.ts";

/** The install's values, or what stands for them in a template. Paths are dotted, such as `tls.secretName`. */
export interface Values {
  namespace: string;
  /** Ends a name that must change at each Helm upgrade. */
  revisionSuffix: string;
  image: string;
  imagePullPolicy: string | undefined;
  text(path: string): string;
  /** A list's items are joined with commas. */
  asEnv(path: string): string;
  /** Undefined if it is empty. */
  data(path: string): unknown;
  /** To spread at the end of a map. If several of these maps have a key, the first one's value is taken. */
  entries(...paths: string[]): Record<string, string>;
  /** To spread into a list. */
  items(path: string): unknown[];
  /** To spread into a list: the item, unless that value is empty or false. */
  ifSet(path: string, item: object): unknown[];
}

export function defaultValues(schema: TObject, version: string): Values {
  const defaults = defaultsOf(schema);
  const at = (path: string) =>
    path.split(".").reduce((parent, key) => (parent as Record<string, unknown>)[key], defaults);
  const isEmpty = (value: unknown) =>
    !value || (typeof value === "object" && Object.keys(value).length === 0);
  return {
    namespace: DEFAULT_NAMESPACE,
    revisionSuffix: "",
    image: `${at("image.repository")}:${version}`,
    imagePullPolicy: undefined,
    text: (path) => String(at(path)),
    asEnv: (path) => String(at(path)),
    data: (path) => (isEmpty(at(path)) ? undefined : at(path)),
    entries: (...paths) => Object.assign({}, ...paths.toReversed().map(at)),
    items: (path) => at(path) as unknown[],
    ifSet: (path, item) => (isEmpty(at(path)) ? [] : [item]),
  };
}

// JSON is YAML, so `toJson` carries any value into a template, whatever its indentation or characters.
const action = (pipeline: string) => `{{ toJson ${pipeline} }}`;
const valueAt = (path: string) => `.Values.${path}`;

export const chartValues: Values = {
  namespace: "{{ .Release.Namespace }}",
  revisionSuffix: "-{{ .Release.Revision }}",
  image: action(`(include \`${NAME}.image\` .)`),
  imagePullPolicy: action(`(include \`${NAME}.imagePullPolicy\` .)`),
  text: (path) => action(valueAt(path)),
  asEnv: (path) => action(`(join \`,\` ${valueAt(path)})`),
  data: (path) => action(valueAt(path)),
  entries: (...paths) => ({ [`SPLICE merge dict ${paths.map(valueAt).join(" ")}`]: "" }),
  items: (path) => [`SPLICE ${valueAt(path)}`],
  ifSet: (path, item) => [`ACTION if ${valueAt(path)}`, item, "ACTION end"],
};

/** Turns YAML that was made with `chartValues` into a template, by replacing the markers with Helm's actions. */
export function toTemplate(yaml: string): string {
  return yaml
    .replaceAll(/"(\{\{ toJson [^"]+ \}\})"/g, "$1")
    .replaceAll(/^( *)- ACTION (.+)$/gm, "$1{{- $2 }}")
    .replaceAll(
      /^( *)(?:- )?SPLICE ([^:\n]+).*$/gm,
      (_, indent, pipeline) =>
        `${indent}{{- with ${pipeline} }}{{ toYaml . | nindent ${indent.length} }}{{ end }}`,
    );
}
