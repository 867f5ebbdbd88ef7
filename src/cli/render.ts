import { Value } from "@sinclair/typebox/value";
import type { Hook } from "../controller/hook.ts";
import { API_GROUP } from "../kube/kinds.ts";
import { Namespace } from "./admission.ts";
import { toYAML } from "./kubectl-yaml.ts";
import { readManifests } from "./manifest-files.ts";
import { previewAll, type PreviewOptions, type Previews } from "./preview.ts";

export interface Outcome {
  exitCode: number;
  output: string;
  /** For standard error, one a line. */
  messages: string[];
}

function print({ title, children }: Previews["parents"][number]): string {
  if (children.length === 0) return `# ${title} is valid, and gets no children.\n`;
  return children.map((child) => `---\n# Child of ${title}\n${toYAML(child)}`).join("");
}

/** A field's name may hold a line break or a terminal's escape code. */
function printable(message: string): string {
  return message.replaceAll(/\p{Cc}/gu, (control) => encodeURIComponent(control));
}

/** Gives no output if anything is at fault, so that a pipeline never takes a part for the whole. */
export async function render(
  hooks: readonly Hook[],
  paths: string[],
  options: PreviewOptions,
): Promise<Outcome> {
  if (!options.namespace || !Value.Check(Namespace, options.namespace))
    return { exitCode: 2, output: "", messages: [`--namespace ${Namespace.hint}`] };
  const files = await readManifests(paths);
  const previews = previewAll(hooks, files.documents, options);
  const faults = [...files.faults, ...previews.faults];
  if (faults.length > 0) return { exitCode: 1, output: "", messages: faults.map(printable) };
  const messages = previews.parents.length === 0 ? [`The input holds no ${API_GROUP} object.`] : [];
  return { exitCode: 0, output: previews.parents.map(print).join(""), messages };
}
