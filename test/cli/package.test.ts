// The tarball, unpacked outside the checkout with only its declared dependencies beside it.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFailed, test, vi } from "vitest";
import { parseManifests } from "../../src/cli/manifest-files.ts";
import { environment, parent, TOKEN } from "../server/support.ts";

const { name, version, bin, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const folder = mkdtempSync(join(tmpdir(), "coder-sync-package-"));
const installed = join(folder, "package");
const command = join(installed, bin["coder-sync"]);
const { PATH } = process.env;

beforeAll(() => {
  // Packing builds, so it runs on a copy and leaves the checkout's dist/ alone.
  const copy = join(folder, "copy");
  for (const entry of ["package.json", "tsconfig.json", ".gitignore", "src", "hooks", "manifests", "docs"])
    cpSync(entry, join(copy, entry), { recursive: true });
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  execFileSync("npm", ["pack", "--offline", "--silent", "--pack-destination", folder], { cwd: copy });
  execFileSync("tar", ["-xzf", `${name}-${version}.tgz`], { cwd: folder });
  rmSync(copy, { recursive: true });

  // What `npm install` would do, but for the downloads.
  for (const dependency of Object.keys(dependencies)) {
    const link = join(installed, "node_modules", dependency);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve("node_modules", dependency), link);
  }
  chmodSync(command, 0o755);
}, 120_000);

afterAll(() => rmSync(folder, { recursive: true }));

const run = (args, input = "") =>
  spawnSync(command, args, { cwd: folder, env: { PATH }, input, encoding: "utf8" });

test("it holds the manifests and the docs, and no sources", () => {
  const paths = ["manifests/monitoring/alerts.yaml", "docs/cli.md", "src"];
  expect(paths.map((path) => existsSync(join(installed, path)))).toEqual([true, true, false]);
});

test.each([
  [["--version"], 0, "stdout", `${version}\n`],
  [["--help"], 0, "stdout", "render [options] <file...>"],
  [["serve", "--help"], 0, "stdout", "BODY_LIMIT_BYTES"],
  [["serve"], 1, "stderr", "openssl rand"],
  [["render", "absent.yaml"], 1, "stderr", "absent.yaml: there is no such file"],
  [["render"], 2, "stderr", "missing required argument"],
  [["connect", "https://coder.example.com"], 1, "stderr", "but it is empty"],
  [["connect", "https://coder.example.com", "--create-namespace"], 2, "stderr", "needs --namespace"],
  [["render", "--cluster-domain=a b", "-"], 2, "stderr", "It must be"],
  [["setup"], 2, "stderr", "setup runs in a pod"],
  [["rendr"], 2, "stderr", "Did you mean render?"],
  [[], 2, "stderr", "Usage:"],
])("%j exits with %i", (args, status, stream, text) => {
  expect(run(args)).toMatchObject({ status, [stream]: expect.stringContaining(text) });
});

test("it renders standard input", () => {
  const { stdout, stderr } = run(
    ["render", "-"],
    JSON.stringify({ ...parent, spec: { controlPlaneRef: { name: "coder" }, replicas: 3 } }),
  );
  expect(stderr).toBe("");
  const children = parseManifests(stdout, "output").documents.map(({ manifest }) => manifest);
  expect(children.find(({ kind }) => kind === "Deployment")).toMatchObject({ spec: { replicas: 3 } });
});

test.each([
  ["the command", command, ["serve"]],
  ["npm start", "npm", ["start", "--silent", "--offline"]],
])("%s serves, and after SIGTERM answers the call under way and exits with 0", async (_, program, args) => {
  const service = spawn(program, args, { cwd: installed, env: { PATH, ...environment() }, detached: true });
  // The whole group, in case a shell in between has left the service behind.
  onTestFailed(() => void process.kill(-service.pid, "SIGKILL"));
  const exited = once(service, "exit");
  const { url } = JSON.parse((await once(createInterface(service.stdout), "line"))[0]);

  const headers = {
    "content-type": "application/json",
    authorization: `Bearer ${TOKEN}`,
    expect: "100-continue",
  };
  const call = request(`${url}/hooks/coderprovisioners/sync`, { method: "POST", headers });
  await once(call, "continue");
  service.kill("SIGTERM");
  await vi.waitFor(() => expect(fetch(`${url}/healthz`)).rejects.toThrow("fetch failed"), 5000);
  const [response] = await once(call.end(JSON.stringify({ parent })), "response");
  expect(response.resume().statusCode).toBe(200);
  expect(await exited).toEqual([0, null]);
});
