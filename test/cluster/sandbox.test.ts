import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { REPO } from "./support/programs.ts";
import { waitFor } from "./support/wait.ts";

const OWNER = `
  import { Sandbox } from "./test/cluster/support/sandbox.ts";
  const sandbox = new Sandbox();
  const { pid } = sandbox.spawn("idle", [process.execPath, "-e", "setTimeout(() => {}, 120_000)"], {});
  console.log(JSON.stringify({ pid, folder: sandbox.folder }));
`;

test("A cluster's processes and files go when the test process is killed", async () => {
  const owner = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", OWNER], { cwd: REPO });
  const { pid, folder } = JSON.parse((await once(owner.stdout, "data"))[0]);
  const signal = () => process.kill(pid, 0);
  expect([signal(), existsSync(folder)]).toEqual([true, true]);

  owner.kill("SIGKILL");
  await waitFor("the folder to go", () => !existsSync(folder));
  await vi.waitFor(() => expect(signal).toThrow("ESRCH"), { timeout: 30_000 });
});
