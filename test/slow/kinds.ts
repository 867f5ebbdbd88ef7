// Every kind that owns something in Coder, in each of its modes, behind one interface.
import { keySecret, OPT_IN, SECOND_VALUE } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { emptyWorld, managed, PLANE } from "../control-plane/support.ts";
import { activeVersionOf, pushVersion } from "../fake-coder/template-people.ts";
import { subject as server } from "../mcp-server/subject.ts";
import * as pool from "../provisioner/pool.ts";
import { coderObject, credential, externalPlane, NAMESPACE, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import * as templates from "../template/support.ts";
import * as proxy from "../workspace-proxy/support.ts";

/** A world with everything that an object needs around it. `prepare` gets the Coder before its first request. */
export async function externalWorld(prepare = (_coder) => {}) {
  const world = await World.start();
  const { coder } = world;
  prepare(coder);
  const { token } = coder;
  await world.apply(...externalPlane({ token, spec: OPT_IN }), keySecret(), credential("admin", { token }));
  return { world, coder };
}

export function isReady(world, kind, name) {
  const ready = world.condition(kind, name);
  return ready?.status === "True" && ready.observedGeneration === world.get(kind, name).metadata.generation;
}

const isOnly = (list, test) => list.length === 1 && test(list[0]);
const loseSecret = (name) => (world) => world.store.delete("Secret", NAMESPACE, name);
const editSpec = (kind, spec) => (world) => world.store.patch(kind, NAMESPACE, "it", { spec });

const poolWith = (naming) => ({
  title: `a pool with ${naming} naming`,
  kind: pool.KIND,
  manifest: (name = "it") => provisioner(name, { key: { naming } }),
  create: pool.CREATE,
  // Nothing proves that a key without a mark is ours, so only a person can settle its lost answer.
  recognisesLostCreate: naming === "Unique",
  matchesSpec: (world, coder) =>
    isOnly(
      coder.keys,
      ({ secret, tags }) =>
        secret === pool.secretKey(world, "it") &&
        isOnly(pool.podKeys(world, "it"), (key) => key === secret) &&
        tags.zone === world.get(pool.KIND, "it").spec.tags?.zone,
    ),
  changes: {
    "its key is deleted in Coder": (_world, coder) => coder.person.deleteKey(coder.keys[0]),
    "its Secret is lost": loseSecret("it-provisioner-key"),
    "its tags change": editSpec(pool.KIND, { tags: { zone: "b" } }),
  },
});

const proxyWith = ([how, spec]) => ({
  title: `a proxy with ${how}`,
  kind: proxy.KIND,
  manifest: (name = "it") => coderObject(proxy.KIND, name, { ...spec, displayName: "It" }),
  create: proxy.CREATE,
  matchesSpec: (world, coder) =>
    isOnly(
      coder.proxies,
      ({ name, display_name, secret }) =>
        name === (world.get(proxy.KIND, "it").spec.proxyName ?? "it") &&
        display_name === "It" &&
        secret === world.secretValue("it-proxy-token", "token") &&
        isOnly(
          world.pods.list(NAMESPACE, "wsproxy-it"),
          ({ env }) => env.CODER_PROXY_SESSION_TOKEN === secret,
        ),
    ),
  changes: {
    "it is deleted in Coder": (_world, coder) => coder.person.deleteProxy(coder.proxies[0]),
    "its Secret is lost": loseSecret("it-proxy-token"),
    "its name changes": editSpec(proxy.KIND, { proxyName: "other" }),
  },
});

const configured = (title, subject, nameField) => ({
  title,
  kind: subject.kind,
  manifest: (name = "it") => subject.manifest({ [nameField]: name }, { name }),
  create: { method: "POST", path: subject.path },
  matchesSpec: (world, coder) =>
    isOnly(subject.things(coder), (thing) => {
      const { label, value } = subject.view(thing);
      const { spec } = world.get(subject.kind, "it");
      return label === spec.displayName && value === world.secretValue("key", "value");
    }),
  changes: {
    "its credential changes": (world) => world.store.apply(keySecret(SECOND_VALUE)),
    "its spec changes": editSpec(subject.kind, { displayName: "Other" }),
    "it is edited in Coder": (_world, coder) =>
      subject.edit(coder, subject.things(coder)[0], { display_name: "Theirs" }),
  },
});

const aTemplate = {
  title: "a template",
  kind: templates.KIND,
  manifest: (name = "it") =>
    templates.template({ deletionPolicy: "Delete", access: { groups: ["Everyone"] } }, name),
  create: { method: "POST", path: /\/templates$/ },
  matchesSpec: (world, coder) =>
    isOnly(coder.templates, (each) => {
      const { source } = world.get(templates.KIND, "it").spec;
      return String(activeVersionOf(coder, each).files["main.tf"]) === source.files["main.tf"];
    }),
  changes: {
    "it is deleted in Coder": (_world, coder) =>
      coder.person.call("DELETE", `/templates/${coder.templates[0].id}`),
    "its source changes": editSpec(templates.KIND, { source: templates.sourceOf("# edited") }),
    "a person pushes a version": (_world, coder) => pushVersion(coder, coder.templates[0], "theirs"),
  },
};

/** The kinds that run against an external control plane. */
export const DEPENDENTS = [
  poolWith("Unique"),
  poolWith("Exact"),
  aTemplate,
  ...proxy.REGISTERING.map(proxyWith),
  configured("an AI provider", provider, "name"),
  configured("an MCP server", server, "slug"),
].map((each) => ({ name: "it", start: externalWorld, recognisesLostCreate: true, ...each }));

const operatorTokens = (coder) => coder.tokens.filter(({ name }) => name?.startsWith("coder-sync-"));

const managedPlane = {
  title: "a managed control plane",
  kind: PLANE,
  name: "main",
  async start(prepare) {
    const scene = await emptyWorld();
    prepare(scene.coder);
    return scene;
  },
  manifest: () => managed(),
  create: { method: "POST", path: "/keys/tokens" },
  recognisesLostCreate: true,
  matchesSpec: (world, coder) =>
    !world.get("Secret", "main-operator-token")?.metadata.deletionTimestamp &&
    isOnly(operatorTokens(coder), ({ id }) =>
      world.secretValue("main-operator-token", "token")?.startsWith(id),
    ),
  changes: {
    "its token is revoked in Coder": (world, coder) =>
      coder.person.revokeToken(world.secretValue("main-operator-token", "token")),
    "its token's Secret is lost": loseSecret("main-operator-token"),
  },
};

export const KINDS = [...DEPENDENTS, managedPlane];
