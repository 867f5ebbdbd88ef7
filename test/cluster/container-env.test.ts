import { expect, test } from "vitest";
import { commandLine, containerEnv, MissingInput } from "./support/real/container-env.ts";

const pod: any = { metadata: { name: "main-1" }, status: { podIP: "127.0.0.9" } };
const sources = { "Secret/db": { password: "pw", raw: "$(A)" }, "ConfigMap/settings": { A: "1", B: "2" } };
const envOf = (container) => containerEnv(pod, container, async (kind, name) => sources[`${kind}/${name}`]);
const fromSecret = (name, key, optional = false) => ({
  name,
  valueFrom: { secretKeyRef: { name: "db", key, optional } },
});

test("a variable can refer to envFrom and to earlier variables, but not to later ones", async () => {
  const env = [
    { name: "EARLY", value: "$(A) $(PASS)" },
    fromSecret("PASS", "password"),
    { name: "IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
    { name: "B", value: "$(B) $(PASS) $(IP) $$(PASS)" },
    fromSecret("RAW", "raw"),
  ];
  expect(await envOf({ envFrom: [{ configMapRef: { name: "settings" } }], env })).toEqual({
    A: "1",
    B: "2 pw 127.0.0.9 $(PASS)",
    EARLY: "1 $(PASS)",
    PASS: "pw",
    IP: "127.0.0.9",
    RAW: "$(A)",
  });
});

test("a missing input keeps the container from starting, unless it is optional", async () => {
  await expect(envOf({ env: [fromSecret("X", "absent")] })).rejects.toThrow(MissingInput);
  await expect(envOf({ envFrom: [{ secretRef: { name: "absent" } }] })).rejects.toThrow(MissingInput);
  expect(await envOf({ env: [fromSecret("X", "absent", true)] })).toEqual({});
});

test("arguments are expanded, and follow the image's entrypoint unless there is a command", () => {
  expect(commandLine({ args: ["--a=$(A)"] }, { A: "1" })).toEqual(["/opt/coder", "server", "--a=1"]);
  expect(commandLine({ command: ["coder"], args: ["version"] }, {})).toEqual(["coder", "version"]);
});
