import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { Value } from "@sinclair/typebox/value";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { checkout } from "../../scripts/files.ts";
import { hooks } from "../../src/main.ts";
import { controllerFor } from "../../src/manifests/controllers.ts";
import { GENERATED_FOLDERS, manifestFiles } from "../../src/manifests/files.ts";
import { cleanupSingleton } from "../../src/manifests/setup-job.ts";
import { valuesSchema } from "../../src/manifests/values.ts";
import { readSettings, SETTINGS } from "../../src/server/settings.ts";
import { RECOMMENDED_FLAGS } from "../cluster/support/metacontroller.ts";

const ROOT = fileURLToPath(new URL("../../manifests", import.meta.url));
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const generated = manifestFiles(checkout);
const objectsUnder = (start: string) =>
  [...generated]
    .filter(([path]) => path.startsWith(start))
    .flatMap(([, text]) => parseAllDocuments(text).map((document) => document.toJSON()));

test("The committed manifests are what `npm run generate` writes", () => {
  const committed = GENERATED_FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(ROOT, join(entry.parentPath, entry.name))),
  );
  expect(committed.filter((path) => !generated.has(path))).toEqual([]);
  expect([...generated.keys()].filter((path) => read(path) !== generated.get(path))).toEqual([]);
});

test("Each hook has a controller that calls just its routes, with the token and the CA", () => {
  const [token, ca] = ["token", "ca"].map((key) => ({ namespace: "system", name: "secret", key }));
  for (const hook of hooks) {
    const { metadata, spec } = controllerFor(hook, { url: "https://service", token, ca });
    for (const call of ["sync", "finalize", "customize"]) {
      const url = `https://service/hooks/${metadata.name}/${call}`;
      const webhook = { url, authorization: { secretRef: token }, caBundle: { secretRef: ca } };
      if (hook[call]) expect(spec.hooks[call]).toMatchObject({ version: "v2", webhook });
      else expect(spec.hooks).not.toHaveProperty(call);
    }
  }
});

test("No GitOps tool prunes a CRD or CoderCleanup", () => {
  for (const { metadata } of [...objectsUnder("chart/crds/"), cleanupSingleton]) {
    expect(metadata.annotations).toMatchObject({
      "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
      "kustomize.toolkit.fluxcd.io/prune": "disabled",
      "helm.sh/resource-policy": "keep",
    });
  }
});

test("Every kind has a short name of its own", () => {
  const shortNames = objectsUnder("chart/crds/").map(({ spec }) => spec.names.shortNames?.[0]);
  expect(shortNames.filter((name) => !name?.startsWith("c"))).toEqual([]);
  expect(new Set(shortNames).size).toBe(shortNames.length);
});

test("The pods get only settings that the service or Node knows, on the ports that it is reached at", () => {
  const [deployment] = objectsUnder("install/service");
  const { env, ports } = deployment.spec.template.spec.containers[0];
  expect([...Object.keys(SETTINGS), "NODE_OPTIONS", "MALLOC_ARENA_MAX"]).toEqual(
    expect.arrayContaining(env.map(({ name }) => name)),
  );
  const { PORT, METRICS_PORT } = readSettings(
    Object.fromEntries(env.map(({ name, value }) => [name, value])),
  );
  expect(ports).toEqual([
    { name: "hooks", containerPort: PORT },
    { name: "metrics", containerPort: METRICS_PORT },
  ]);
  const [policy] = objectsUnder("install/network-policy");
  expect(policy.spec.ingress.map((rule) => rule.ports[0].port)).toEqual([PORT, METRICS_PORT]);
});

test("The Argo CD example sets valid values", () => {
  const { valuesObject } = parse(read("argocd/application.yaml")).spec.sources[1].helm;
  const values = Value.Default(valuesSchema(), {
    ...parse(generated.get("chart/values.yaml")!),
    ...valuesObject,
  });
  expect([...Value.Errors(valuesSchema(), values)]).toEqual([]);
});

test("Every way to install Metacontroller gives it the flags that are tested", () => {
  const tested = Object.entries(RECOMMENDED_FLAGS).map(([name, value]) => `--${name}=${value}`);
  expect(parse(read("argocd/application.yaml")).spec.sources[0].helm.valuesObject.commandArgs).toEqual(
    tested,
  );
  expect(parse(read("metacontroller/values.yaml")).commandArgs).toEqual(tested);
  expect(parse(parse(read("metacontroller/kustomization.yaml")).patches[0].patch)[0].value).toEqual(tested);
  expect(read("../docs/install.md")).toContain(tested.join(" "));
  const { discoverySeconds } = parse(generated.get("chart/values.yaml")!).metacontroller;
  expect(`${discoverySeconds}s`).toBe(RECOMMENDED_FLAGS["discovery-interval"]);
});
