import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { REPO } from "../cluster/support/programs.ts";

test.each([
  [["--keep-workloads"], 2, "--keep-workloads needs --uninstall"],
  [["--apply", "--context="], 2, "an option's value is empty"],
  [["--apply"], 1, "kubectl is not on PATH"],
])("migrate %j exits with %i and says why", (args, status, why) => {
  const command = ["--import=tsx", "src/bin.ts", "migrate", ...args];
  const options = { cwd: REPO, env: { PATH: `${REPO}docs` }, encoding: "utf8" } as const;
  expect(spawnSync(process.execPath, command, options)).toMatchObject({
    status,
    stderr: expect.stringContaining(why),
  });
});
