import { Type } from "@sinclair/typebox";
import { expect, test } from "vitest";
import { parseManifests } from "../../src/cli/manifest-files.ts";
import { render } from "../../src/cli/render.ts";
import { stalled } from "../../src/kube/conditions.ts";
import { podFields } from "../../src/workload/pod-schema.ts";
import { scratch, toyHook } from "../server/support.ts";

const port = Type.Union([Type.Number(), Type.String()], { "x-kubernetes-int-or-string": true });
const spec = Type.Partial(Type.Object({ ...podFields, port, replicas: Type.Integer() }));
const hook = {
  ...toyHook(),
  resource: { ...toyHook().resource, spec },
  preview(parent, neighbours, policy) {
    if (parent.spec?.replicas === 13) return { fault: stalled("InvalidSpec", "spec.replicas: is unlucky") };
    const { name, namespace } = parent.metadata;
    const child = (kind, fields) => ({ apiVersion: "v1", kind, metadata: { name, namespace }, ...fields });
    const names = neighbours.map((neighbour) => neighbour.metadata.name);
    const copies = neighbours.filter(({ data }) => data).map(({ data }) => child("Secret", { data }));
    return { children: [child("Seen", { names, policy }), ...copies] };
  },
};

const pool = (rest = "", metadata = "{name: pool}") =>
  `apiVersion: coder.com/v1alpha1\nkind: CoderProvisioner\nmetadata: ${metadata}\n${rest}\n`;

async function rendered(text, options = {}) {
  const path = scratch()("f.yaml", text);
  const outcome = await render([hook], [path], { namespace: "default", allowExtraRules: false, ...options });
  const children = parseManifests(outcome.output, "output").documents.map(({ manifest }) => manifest);
  return { ...outcome, children, messages: outcome.messages.map((message) => message.replace(path, "f")) };
}

test("an object's children come from its namespace's other objects and the policy", async () => {
  const other = (metadata) => `---\n{apiVersion: other.test/v1, kind: Any, metadata: ${metadata}, odd: 1}\n`;
  const text = pool() + other("{name: near, namespace: team}") + other("{name: far, namespace: else}");
  expect(await rendered(text, { namespace: "team", allowExtraRules: true })).toMatchObject({
    exitCode: 0,
    messages: [],
    children: [{ metadata: { namespace: "team" }, names: ["near"], policy: { allowExtraRules: true } }],
  });
});

test("a Secret's keys are printed, and never its values", async () => {
  const secret =
    "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}, data: {b: eA==}}";
  expect((await rendered(pool() + secret)).children[1].data).toEqual({ a: "<hidden>", b: "<hidden>" });
});

test("an export from a cluster, null fields and fields that are passed on are accepted", async () => {
  const metadata = "{name: pool, uid: u, creationTimestamp: null, labels: null, managedFields: [{a: 1}]}";
  const text = pool("spec: {replicas: null, affinity: {any: {thing: 1}}}\nstatus: {old: 1}", metadata);
  expect(await rendered(text)).toMatchObject({ exitCode: 0, messages: [] });
});

test.each([
  [pool("spec:\n  replicas: two"), "f:5: document 1: spec.replicas: expected integer"],
  [pool("spec:\n  replicas: 13"), "f:5: document 1: spec.replicas: is unlucky"],
  [pool("spec:\n  Replica: 1"), "f:5: document 1: spec.Replica: unknown field; did you mean replicas?"],
  [
    pool("spec:\n  extraEnv:\n  - name: A\n    val: b"),
    "f:7: document 1: spec.extraEnv[0].val: unknown field",
  ],
  [
    pool("spec: {extraEnv: [{name: A, value: on}]}"),
    "f:4: document 1: spec.extraEnv[0].value: expected string",
  ],
  [pool("spec: {port: 0.5}"), "spec.port: a fraction needs quotes"],
  [pool("spec: {constructor: 1}"), "spec.constructor: unknown field"],
  [pool('spec: {"a\\nb": 1}'), "spec.a%0Ab: unknown field"],
  [pool("replicas: 1"), "f:4: document 1: replicas: unknown field"],
  [pool("", "{}"), "f:3: document 1: metadata.name: is required"],
  [pool("", "{name: Pool}"), "metadata.name: must be lower-case"],
  [pool("", "{name: a, namespace: a.b}"), "metadata.namespace: must be at most 63"],
  [pool("", "{name: a, labels: {version: 1.0}}"), "metadata.labels.version: expected string"],
  [pool("", "{name: a, label: {}}"), "metadata.label: unknown field; did you mean labels?"],
  [pool().replace("v1alpha1", "v1"), "f:1: document 1: apiVersion: must be coder.com/v1alpha1"],
  [pool().replace("Provisioner", "Provisoner"), "f:2: document 1: kind: must be one of CoderProvisioner"],
  [
    `${pool()}---\n${pool()}`,
    "f:8: document 2: metadata.name: CoderProvisioner default/pool is defined twice",
  ],
])("a fault gives its place, exit code 1 and no output (%#)", async (text, message) => {
  expect(await rendered(`${text}---\n${pool("", "{name: good}")}`)).toMatchObject({
    exitCode: 1,
    output: "",
    messages: [expect.stringContaining(message)],
  });
});

test("each of an object's faults gets a line", async () => {
  const { messages } = await rendered(pool("spec:\n  oops: 1\n  extraArgs: a\n  replicas: b"));
  expect(messages.map((message) => message.split(": ")[0])).toEqual(["f:5", "f:6", "f:7"]);
});

test("input with nothing of ours says so", async () => {
  expect(await rendered("# empty")).toMatchObject({
    exitCode: 0,
    messages: [expect.stringContaining("no coder")],
  });
});

test("a namespace that cannot exist is a usage error", async () => {
  expect((await rendered(pool(), { namespace: "Team A" })).exitCode).toBe(2);
});
