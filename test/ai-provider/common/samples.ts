import { existsSync, readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";

/** The manifests in a file, by its path from the repository's root. Undefined if there is no such file. */
export function manifestsIn(path) {
  const file = new URL(`../../../${path}`, import.meta.url);
  return existsSync(file)
    ? parseAllDocuments(readFileSync(file, "utf8")).map((each) => each.toJS())
    : undefined;
}
