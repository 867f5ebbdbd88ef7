import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { afterAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { admissionFaults } from "../../src/cli/admission.ts";
import { render } from "../../src/cli/render.ts";
import { specParser } from "../../src/kube/parse.ts";
import { hooks } from "../../src/main.ts";
import { codeBlocks, pages, read } from "./pages.ts";

const resources = hooks.filter(({ type }) => type === "composite").map(({ resource }) => resource);
const folder = mkdtempSync(join(tmpdir(), "docs-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** Objects of other API groups are only parsed. An example may use the Secrets and ConfigMaps of the page's other examples. */
async function manifestFaults(block, others) {
  const inputs = others
    .flatMap((other) => parseAllDocuments(other))
    .filter((document) => ["Secret", "ConfigMap"].includes(document.get("kind")));
  const file = join(folder, "example.yaml");
  writeFileSync(file, [block, ...inputs.map(String)].join("---\n"));
  const { exitCode, messages } = await render(hooks, [file], { namespace: "coder", allowExtraRules: true });
  return exitCode === 0 ? [] : messages;
}

/** A part of a spec must fit each kind that its first comment names, or some kind if it names none. */
function fragmentFaults(block) {
  const manifest = { metadata: { name: "example" }, ...parse(block) };
  const faultsAs = (resource) => {
    const spec = Type.Partial(resource.spec);
    const { fault } = specParser(spec)(manifest);
    const faults = [...admissionFaults({ ...resource, spec }, manifest), ...(fault ? [fault.message] : [])];
    return faults.map((each) => `${resource.kind}: ${each}`);
  };
  const named = resources.filter(({ kind }) => /^#.*/.exec(block)?.[0].includes(kind));
  if (named.length > 0) return named.flatMap(faultsAs);
  const byKind = resources.map(faultsAs);
  return byKind.some((faults) => faults.length === 0) ? [] : byKind.flat();
}

function faultsOf(block, others = []) {
  const syntax = parseAllDocuments(block).flatMap(({ errors }) => errors.map(({ message }) => message));
  if (syntax.length > 0) return syntax;
  if (/^(apiVersion|kind):/m.test(block) && !/^kind: Kustomization/m.test(block))
    return manifestFaults(block, others);
  return /^spec:/m.test(block) ? fragmentFaults(block) : [];
}

const examples = pages.flatMap((page) =>
  codeBlocks(read(page), "yaml").map((block, index, all) => [
    index + 1,
    page,
    block,
    all.toSpliced(index, 1),
  ]),
);

test.each(examples)("YAML example %i of %s is valid", async (_number, _page, block, others) => {
  expect(await faultsOf(block, others)).toEqual([]);
});

const POOL = "apiVersion: coder.com/v1alpha1\nkind: CoderProvisioner\nmetadata: { name: a }\n";

test.each([
  ["a misspelt field", `${POOL}spec: { controlPlaneRef: { name: main }, replica: 2 }\n`, "spec.replica"],
  ["a misspelt field in a fragment", "spec:\n  rbac: { workspaceNamespace: [a] }\n", "unknown field"],
  ["a value of the wrong type in a fragment", "spec:\n  replicas: two\n", "spec.replicas"],
  ["another kind's field in a fragment", "# In a CoderMCPServer\nspec:\n  replicas: 2\n", "unknown field"],
  ["broken YAML", "image: [a\n", "]"],
])("an example with %s fails", async (_mistake, block, complaint) => {
  expect((await faultsOf(block)).join("\n")).toContain(complaint);
});
