// npm run demo [-- FILE…]: a provisioner's life, from its first key to its revocation.
import { resolve } from "node:path";
import { readManifests } from "../../src/cli/manifest-files.ts";
import { render } from "../../src/cli/render.ts";
import { hooks } from "../../src/main.ts";
import { secretValue } from "../stand-in/index.ts";
import { withProps } from "./props.ts";
import { openStage } from "./stage.ts";

const EXAMPLES = ["control-plane", "provisioner"].map((name) =>
  resolve(import.meta.dirname, `../../manifests/examples/${name}.yaml`),
);
const KIND = "CoderProvisioner";
const say = (line) => console.log(`   ${line}`);
const heading = (title) => console.log(`\n${title}`);

class DemoFailed extends Error {}

const current = ({ store }, { kind, metadata }) => store.get(kind, metadata.namespace, metadata.name);
const keysIn = ({ coders }) => [...coders.values()].flatMap((coder) => coder.keys);

/** The one true summary condition, once it describes the current spec. */
function summary(stage, object) {
  const { metadata, status } = current(stage, object);
  return status?.observedGeneration === metadata.generation
    ? status.conditions.find((each) => each.status === "True")
    : undefined;
}

async function settle(stage, object, withinMs = 20_000) {
  await stage.until(() => ["Ready", "Stalled"].includes(summary(stage, object)?.type), withinMs);
  const { type, reason, message } = summary(stage, object);
  say(`${object.kind} ${object.metadata.name}: ${type} (${reason}). ${message}`);
  return type === "Ready";
}

async function expect(stage, condition, what) {
  if (!(await stage.until(condition))) throw new DemoFailed(`Expected ${what}.`);
}

function showPool(stage, pool) {
  const { status, metadata } = current(stage, pool);
  const key = keysIn(stage).find(({ id }) => id === status.provisionerKeyID);
  const value = secretValue(
    stage.store.get("Secret", metadata.namespace, status.secretRef.name),
    status.secretRef.key,
  );
  if (value !== key.secret) throw new DemoFailed("Expected the Secret to hold the key.");
  const deployment = stage.store
    .list("Deployment")
    .find((each) => each.metadata.ownerReferences[0].uid === metadata.uid);
  const { image } = deployment.spec.template.spec.containers[0];
  say(`Key in Coder  ${key.name}, ID ${key.id}, tags ${JSON.stringify(key.tags)}`);
  say(`Secret        ${status.secretRef.name} holds that key`);
  say(
    `Deployment    ${deployment.metadata.name}: ${status.readyReplicas} ready of ${image}, ${status.connectedDaemons} connected`,
  );
  return key;
}

async function showClash(stage, pool, key) {
  const coder = [...stage.coders.values()].find((each) => each.keys.includes(key));
  const theirs = coder.person.createKey("made-by-hand", { organization: key.organization });
  const { controlPlaneRef, organizationName } = pool.spec;
  const spec = { controlPlaneRef, organizationName, key: { name: theirs.name, naming: "Exact" } };
  const rival = stage.store.apply({
    ...pool,
    metadata: { name: "demo-rival", namespace: pool.metadata.namespace },
    spec,
  });
  if (await settle(stage, rival)) throw new DemoFailed("Expected the name to be refused.");
  stage.store.delete(KIND, rival.metadata.namespace, rival.metadata.name);
  await expect(stage, () => !current(stage, rival), "the second provisioner to go");
  await expect(stage, () => coder.keys.includes(theirs), "their key to stay");
  say("That provisioner is deleted again. Their key is untouched.");
}

async function showLife(stage, pool) {
  const { namespace, name } = pool.metadata;
  const first = showPool(stage, pool);

  heading("2. Ask for a key name that someone else holds");
  await showClash(stage, pool, first);

  heading("3. Change the tags");
  stage.store.patch(KIND, namespace, name, { spec: { tags: { demo: `changed-${Date.now()}` } } });
  await expect(stage, () => !keysIn(stage).includes(first), "the old key to be revoked");
  await settle(stage, pool);
  const second = showPool(stage, pool);
  say(`The old key, ${first.id}, is revoked.`);

  heading("4. Delete the provisioner");
  stage.store.delete(KIND, namespace, name);
  await expect(stage, () => !current(stage, pool), "the provisioner to go");
  const retained = pool.spec.deletionPolicy === "Retain";
  await expect(
    stage,
    () => keysIn(stage).includes(second) === retained,
    "its key to follow its deletionPolicy",
  );
  say(
    `Its key is ${retained ? "retained" : "revoked"}. Keys left in Coder: ${keysIn(stage)
      .map((key) => key.name)
      .join(", ")}`,
  );
}

async function play(stage, files) {
  const { exitCode, messages } = await render(hooks, files, { namespace: "default", allowExtraRules: false });
  if (exitCode !== 0) throw new DemoFailed(messages.join("\n"));
  const given = (await readManifests(files)).documents
    .map(({ manifest }) => ({ ...manifest, metadata: { namespace: "default", ...manifest.metadata } }))
    .filter(
      ({ apiVersion, kind }) => apiVersion.startsWith("coder.com/") || ["Secret", "ConfigMap"].includes(kind),
    );

  heading("1. Apply the manifests");
  const objects = withProps(stage, given, say).map((manifest) => stage.store.apply(manifest));
  let allReady = true;
  for (const object of objects.filter(({ kind }) => kind.startsWith("Coder")))
    allReady = (await settle(stage, object)) && allReady;
  const pool = objects.find((object) => object.kind === KIND && summary(stage, object).type === "Ready");
  if (pool) await showLife(stage, { ...pool, status: undefined });
  else say("No provisioner is ready, so there is no key to follow.");
  if (!allReady) throw new DemoFailed("\nNot every object became Ready; its message above says why.");
}

const files = process.argv.slice(2).map((file) => resolve(process.env.INIT_CWD ?? ".", file));
const stage = await openStage();
console.log(
  `coder-sync serves at ${stage.serviceURL}. Kubernetes, Metacontroller and Coder are played in this process.`,
);
let exitCode = 0;
try {
  await play(stage, files.length > 0 ? files : EXAMPLES);
} catch (error) {
  if (!(error instanceof DemoFailed)) throw error;
  console.error(error.message);
  exitCode = 1;
} finally {
  await stage.close();
}
// The stand-in's timers for later resyncs would keep the process alive.
process.exit(exitCode);
