// A real `npm install` from a git URL, which builds the package. It takes the dependencies from npm's cache or registry.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const SOURCES = [
  "package.json",
  "package-lock.json",
  "tsconfig.json",
  ".gitignore",
  "src",
  "hooks",
  "manifests",
  "docs",
];

test("the package runs when it is installed from a git URL", { timeout: 600_000 }, () => {
  const folder = mkdtempSync(join(tmpdir(), "coder-sync-git-"));
  onTestFinished(() => rmSync(folder, { recursive: true }), 120_000);
  const [repository, project] = [join(folder, "repository"), join(folder, "project")];
  const run = (cwd, [program, ...args], input = "") =>
    execFileSync(program, args, { cwd, input, encoding: "utf8" });

  // A repository of its own, so that the test needs no history and sees what is not committed yet.
  for (const entry of SOURCES) cpSync(entry, join(repository, entry), { recursive: true });
  run(repository, ["git", "init", "--quiet"]);
  run(repository, ["git", "add", "."]);
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgSign=false"].flatMap(
    (each) => ["-c", each],
  );
  run(repository, ["git", ...settings, "commit", "--quiet", "--message=Test"]);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(project, ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `git+file://${repository}`]);

  const command = join(project, "node_modules/.bin/coder-sync");
  const manifests = run(project, [command, "connect", "https://coder.example.com"], "a-token");
  expect(run(project, [command, "render", "-"], manifests)).toContain("name: main-operator-token");
  // Only the setup Job loads this, and it needs a library that the tests also have for themselves.
  run(project, [process.execPath, "node_modules/coder-sync/dist/src/cli/setup/index.js"]);
});
