import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { Value } from "@sinclair/typebox/value";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { version } from "../../package.json" with { type: "json" };
import { hooks } from "../../src/main.ts";
import { GENERATED_FOLDERS, manifestFiles } from "../../src/manifests/files.ts";
import { valuesSchema } from "../../src/manifests/values.ts";
import { readSettings, SETTINGS } from "../../src/server/settings.ts";
import { hookName } from "../../src/controller/hook.ts";
import { RECOMMENDED_FLAGS } from "../cluster/support/metacontroller.ts";

const ROOT = fileURLToPath(new URL("../../manifests", import.meta.url));
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const generated = manifestFiles(hooks, version);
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
  expect(committed.sort()).toEqual([...generated.keys()].sort());
  expect(committed.filter((path) => read(path) !== generated.get(path))).toEqual([]);
});

test("Each hook has a controller that calls just its routes, over TLS and with the token", () => {
  const controllers = objectsUnder("install/controllers");
  expect(controllers.map(({ metadata }) => metadata.name)).toEqual(hooks.map(hookName));
  for (const [index, { metadata, spec }] of controllers.entries()) {
    for (const call of ["sync", "finalize", "customize"]) {
      const webhook = {
        url: `https://coder-sync.coder-sync-system.svc/hooks/${metadata.name}/${call}`,
        authorization: { secretRef: { name: "coder-sync", key: "hook-token" } },
        caBundle: { secretRef: { name: "coder-sync-tls", key: "ca.crt" } },
      };
      if (hooks[index]![call]) expect(spec.hooks[call]).toMatchObject({ version: "v2", webhook });
      else expect(spec.hooks).not.toHaveProperty(call);
    }
  }
});

test("No GitOps tool prunes a CRD or CoderCleanup", () => {
  const kept = [...objectsUnder("chart/crds/"), ...objectsUnder("chart/templates/cleanup")];
  expect(new Set(kept.map(({ kind }) => kind))).toEqual(new Set(["CustomResourceDefinition", "CoderCleanup"]));
  for (const { metadata } of kept) {
    expect(metadata.annotations).toMatchObject({
      "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
      "kustomize.toolkit.fluxcd.io/prune": "disabled",
      "helm.sh/resource-policy": "keep",
    });
  }
});

test("The pods get only settings that the service or Node knows, on the ports that it is reached at", () => {
  const [deployment] = objectsUnder("install/service");
  const { env, ports } = deployment.spec.template.spec.containers[0];
  expect([...Object.keys(SETTINGS), "NODE_OPTIONS"]).toEqual(expect.arrayContaining(env.map(({ name }) => name)));
  const { PORT, METRICS_PORT } = readSettings(Object.fromEntries(env.map(({ name, value }) => [name, value])));
  expect(ports).toEqual([
    { name: "hooks", containerPort: PORT },
    { name: "metrics", containerPort: METRICS_PORT },
  ]);
  const [policy] = objectsUnder("install/network-policy");
  expect(policy.spec.ingress.map((rule) => rule.ports[0].port)).toEqual([PORT, METRICS_PORT]);
});

test("The Argo CD example sets valid values, and it and the docs give the flags that are tested", () => {
  const [metacontroller, own] = parse(read("argocd/application.yaml")).spec.sources;
  const schema = valuesSchema(version);
  const defaults = parse(generated.get("chart/values.yaml")!);
  expect([...Value.Errors(schema, { ...defaults, ...own.helm.valuesObject })]).toEqual([]);
  for (const [name, value] of Object.entries(RECOMMENDED_FLAGS)) {
    expect(metacontroller.helm.valuesObject.commandArgs).toContain(`--${name}=${value}`);
    expect(read("../docs/install.md")).toContain(`--${name}=${value}`);
  }
});
