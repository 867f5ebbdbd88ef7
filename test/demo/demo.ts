// npm run demo [-- FILE…]: a template's versions, and a provisioner's life from its first key to its revocation.
import { resolve } from "node:path";
import { readManifests } from "../../src/cli/manifest-files.ts";
import { render } from "../../src/cli/render.ts";
import { hooks } from "../../src/main.ts";
import { secretValue } from "../stand-in/index.ts";
import { current, DemoFailed, expect, heading, say, settle, summary } from "./narration.ts";
import { withProps } from "./props.ts";
import { openStage } from "./stage.ts";
import { showTemplate } from "./template.ts";

const EXAMPLES = ["control-plane", "provisioner", "template"].map((name) =>
  resolve(import.meta.dirname, `../../manifests/examples/${name}.yaml`),
);
const KIND = "CoderProvisioner";

const keysIn = ({ coders }) => [...coders.values()].flatMap((coder) => coder.keys);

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

  heading("Ask for a key name that someone else holds");
  await showClash(stage, pool, first);

  heading("Change the tags");
  stage.store.patch(KIND, namespace, name, { spec: { tags: { demo: `changed-${Date.now()}` } } });
  await expect(stage, () => !keysIn(stage).includes(first), "the old key to be revoked");
  await settle(stage, pool);
  const second = showPool(stage, pool);
  say(`The old key, ${first.id}, is revoked.`);

  heading("Delete the provisioner");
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

  heading("Apply the manifests");
  const objects = withProps(stage, given, say).map((manifest) => stage.store.apply(manifest));
  let allReady = true;
  for (const object of objects.filter(({ kind }) => kind.startsWith("Coder")))
    allReady = (await settle(stage, object)) && allReady;
  const firstReady = (kind) =>
    objects.find((object) => object.kind === kind && summary(stage, object).type === "Ready");
  const [template, pool] = ["CoderTemplate", KIND].map(firstReady);
  if (template) await showTemplate(stage, template);
  if (pool) await showLife(stage, { ...pool, status: undefined });
  else if (!template) say("No provisioner is ready, so there is no key to follow.");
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
