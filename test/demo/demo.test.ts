import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const SAMPLE = "../shared/samples/coder_v1alpha1_coderprovisioner.yaml";
const demo = (...files) =>
  promisify(execFile)(process.execPath, ["--import", "tsx", "test/demo/demo.ts", ...files], {
    env: { ...process.env, INIT_CWD: "." },
  });

test("the demo shows a template's versions, a key, a refused clash, a replacement and the revocation", async () => {
  const { stdout } = await demo();
  expect(stdout).toMatch(
    /Coder serves (sync-\w+)[^]*Coder serves (?!\1)(sync-\w+)[^]*ImportFailed[^]*Coder serves \2[^]*Coder serves \1/,
  );
  expect(stdout).toMatch(
    /Key in Coder +builders-[^]*KeyNameInUse[^]*is revoked[^]*Keys left in Coder: made-by-hand\n/,
  );
});

test("the demo runs the Go operator's sample provisioner unchanged", async ({ skip }) => {
  skip(!existsSync(SAMPLE), `${SAMPLE} is absent`);
  expect((await demo(SAMPLE)).stdout).toMatch(/coderprovisioner-sample: Ready[^]*Its key is revoked/);
});

test("the demo names a file that it cannot use", async () => {
  await expect(demo("missing.yaml")).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("missing.yaml"),
  });
});
