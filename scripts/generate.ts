// Writes the CRDs, the Kustomize folders and the Helm chart under manifests/, and the reference page.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GENERATED_FOLDERS, manifestFiles } from "../src/manifests/files.ts";
import { referencePage } from "../src/manifests/reference.ts";
import { checkout, writeFiles } from "./files.ts";

const root = fileURLToPath(new URL("../manifests", import.meta.url));
const files = manifestFiles(checkout);

for (const folder of GENERATED_FOLDERS) rmSync(join(root, folder), { recursive: true, force: true });
writeFiles(root, files);
writeFileSync(new URL("../docs/reference.md", import.meta.url), referencePage(checkout.hooks));
console.log(`Wrote ${files.size} files under manifests/, and docs/reference.md`);
