import { BAD_URL, originOf } from "../../src/access/origins.ts";
import { standardLabels } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { checkManaged } from "./managed/checks.ts";
import { type External, Spec, Status } from "./schema.ts";

function checkExternal({ url }: External): string | undefined {
  if (!originOf(url)) return `spec.external.url: ${BAD_URL}`;
  return /[?#]/.test(url) ? "spec.external.url: must not have a query or a fragment" : undefined;
}

export const parseSpec = specParser(Spec, (spec, parent) =>
  spec.external ? checkExternal(spec.external) : checkManaged(spec, parent),
);
export const parseStatus = statusParser(Status);

export function labelsOf({ metadata }: KubeObject): Record<string, string> {
  return standardLabels("coder-control-plane", metadata.name);
}
