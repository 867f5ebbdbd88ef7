// Writes the CRDs, the Kustomize folders and the Helm chart under manifests/, and the reference page.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hooks } from "../src/main.ts";
import { GENERATED_FOLDERS, manifestFiles } from "../src/manifests/files.ts";
import { referencePage } from "../src/manifests/reference.ts";

const root = new URL("../manifests/", import.meta.url);
const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const files = manifestFiles(hooks, version);

for (const folder of GENERATED_FOLDERS) rmSync(new URL(folder, root), { recursive: true, force: true });
for (const [path, text] of files) {
  const file = new URL(path, root);
  mkdirSync(new URL(".", file), { recursive: true });
  writeFileSync(file, text);
}
writeFileSync(new URL("../docs/reference.md", import.meta.url), referencePage(hooks));
console.log(`Wrote ${files.size} files under manifests/, and docs/reference.md`);
