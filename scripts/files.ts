// What the two scripts beside this one read and write.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hooks } from "../src/main.ts";
import type { Release } from "../src/manifests/files.ts";

const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");

export const checkout: Release = {
  hooks,
  version: JSON.parse(read("package.json")).version,
  alerts: read("manifests/monitoring/alerts.yaml"),
  dashboard: read("manifests/monitoring/dashboard.json"),
};

export function writeFiles(folder: string, files: Map<string, string>): void {
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}
