// Runs the shipped Lua and CEL on objects whose status the real hooks wrote.
import { readFileSync } from "node:fs";
import { run } from "@bufbuild/cel";
import { Value } from "@sinclair/typebox/value";
import { afterAll, expect, test } from "vitest";
import { LuaFactory } from "wasmoon";
import { parseManifests } from "../../src/cli/manifest-files.ts";
import { hooks } from "../../src/main.ts";
import { cleanup, coderObject, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const shipped = (name) =>
  parseManifests(readFileSync(`manifests/gitops/${name}`, "utf8"), name).documents[0].manifest;
const scripts = shipped("argocd-cm.yaml").data;
const expressions = shipped("flux-kustomization.yaml").spec.healthCheckExprs;
const scriptKey = (kind) => `resource.customizations.health.coder.com_${kind}`;

const lua = await new LuaFactory().createEngine({ enableProxy: false });
// Argo CD leaves these libraries out.
lua.doStringSync("string, math, io = nil, nil, nil");
afterAll(() => lua.global.close());

function argo(object) {
  lua.global.set("obj", object);
  return lua.doStringSync(scripts[scriptKey(object.kind)]);
}

/** Flux takes the first that is true, in this order. */
function flux(object) {
  const check = expressions.find(
    ({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind,
  );
  const holds = (name) => {
    const result = run(check[name], object);
    expect(result, name).toBeTypeOf("boolean");
    return result;
  };
  return ["inProgress", "failed", "current"].find(holds) ?? "inProgress";
}

function health(stored) {
  const object = JSON.parse(JSON.stringify(stored));
  return [argo(object).status, flux(object)];
}

const HEALTH = {
  Ready: ["Healthy", "current"],
  Reconciling: ["Progressing", "inProgress"],
  Stalled: ["Degraded", "failed"],
};

test("every kind has a check in both files of manifests/gitops", () => {
  const all = hooks.flatMap((hook) => hook.resource?.kind ?? []);
  expect(new Set(Object.keys(scripts))).toEqual(new Set(all.map(scriptKey)));
  expect(new Set(expressions.map(({ kind }) => kind))).toEqual(new Set(all));
});

test.each(hooks.flatMap((hook) => hook.resource ?? []))(
  "a $kind progresses until its spec is seen, and then follows its conditions",
  async ({ kind, spec, clusterScoped }) => {
    const world = await World.withControlPlane({ cleanup: false });
    const manifest = clusterScoped
      ? { ...cleanup, kind, spec: leastSpec(spec) }
      : coderObject(kind, "x", leastSpec(spec));
    const stored = () => world.get(kind, manifest.metadata.name);
    world.store.apply(manifest);
    expect(stored().status.observedGeneration).toBe(-1);
    expect(health(stored())).toEqual(HEALTH.Reconciling);

    await world.run();
    const { type, reason, message } = stored().status.conditions.find(({ status }) => status === "True");
    expect(health(stored())).toEqual(HEALTH[type]);
    expect(argo(JSON.parse(JSON.stringify(stored()))).message).toBe(`${reason}: ${message}`);

    const edited = { ...stored(), metadata: { ...stored().metadata, generation: 2 } };
    expect(health(edited)).toEqual(HEALTH.Reconciling);
  },
);

/** Only the required fields. It need not work: a refusal is a real status too. */
function leastSpec(schema) {
  if (schema.type === "string") return "main";
  if (schema.type !== "object") return Value.Create(schema);
  return Object.fromEntries(
    (schema.required ?? []).map((name) => [name, leastSpec(schema.properties[name])]),
  );
}

test("a provisioner is healthy only while it works, and degraded when it needs a person", async () => {
  const world = await World.withControlPlane();
  const of = (name) => health(world.get("CoderProvisioner", name));
  world.coder.person.createKey("theirs");
  await world.apply(
    provisioner("good"),
    provisioner("clash", { key: { name: "theirs", naming: "Exact" } }),
    provisioner("early", { controlPlaneRef: { name: "later" } }),
  );
  expect(health(world.get("CoderControlPlane", "main"))).toEqual(HEALTH.Ready);
  expect(["good", "clash", "early"].map(of)).toEqual([HEALTH.Ready, HEALTH.Stalled, HEALTH.Reconciling]);
});

test("an object that is being deleted is never healthy", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p"));
  const before = world.get("CoderProvisioner", "p");
  const marked = { ...before, metadata: { ...before.metadata, deletionTimestamp: "2030-01-01T00:00:00Z" } };
  expect([health(before), health(marked)]).toEqual([HEALTH.Ready, HEALTH.Reconciling]);

  world.busyMs = 5 * MINUTE;
  await world.delete("CoderProvisioner", "p");
  const draining = world.get("CoderProvisioner", "p");
  expect(draining.status.observedGeneration).toBe(draining.metadata.generation);
  expect(health(draining)).toEqual(HEALTH.Reconciling);
});
