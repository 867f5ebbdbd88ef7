/** The stand-in's own processor time, with hooks that do next to nothing: `npx tsx test/stand-in/bench.ts`. */
import { Pods } from "./index.ts";
import { composite, deployment, inPlace, object, secret, toy, toyWorld } from "./toys.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const childResources = [
  ...["secrets", "serviceaccounts"].map((resource) => inPlace("v1", resource)),
  ...["roles", "rolebindings"].map((resource) => inPlace(RBAC, resource)),
  inPlace("apps/v1", "deployments"),
];
const controller = composite(["sync", "finalize", "customize"], { childResources, resyncPeriodSeconds: 1 });

const children = (name: string, image: string) => [
  secret(name),
  object("v1", "ServiceAccount", name),
  object(RBAC, "Role", name, { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get", "list"] }] }),
  object(RBAC, "RoleBinding", name, { roleRef: { kind: "Role", name }, subjects: [{ name }] }),
  deployment(name, { image, env: ["A", "B", "C", "D", "E"].map((each) => ({ name: each, value: each })) }),
];

async function start() {
  let syncs = 0;
  const rule = { apiVersion: "v1", resource: "secrets", namespace: "toy-system" };
  const world = await toyWorld(
    [controller],
    {
      customize: () => ({ relatedResources: [rule] }),
      sync: ({ parent: { metadata, spec } }) => ({
        status: { fence: { revision: 1, digest: "a" }, reason: "Ready", records: [{ id: metadata.uid }] },
        children: children(metadata.name, spec.image),
      }),
      finalize: () => ({ finalized: true }),
    },
    { onHook: ({ hook }) => void (hook === "customize" || syncs++) },
  );
  const pods = new Pods(world);
  const each = async (act: (name: string) => unknown) => {
    for (const name of ["a", "b", "c"]) act(name);
    await world.clock.run(3000);
  };
  await each((name) => world.store.apply(toy(name, { spec: { image: "toy:1" } })));
  return { ...world, pods, each, syncs: () => syncs };
}

async function atRest(): Promise<number> {
  const { clock, syncs } = await start();
  await clock.run(20_000_000);
  return syncs();
}

async function lifeCycles(): Promise<number> {
  let total = 0;
  for (let run = 0; run < 500; run++) {
    const { store, each, syncs } = await start();
    await each((name) => store.patch("Toy", "demo", name, { spec: { image: "toy:2" } }));
    await each((name) => store.delete("Toy", "demo", name));
    total += syncs();
  }
  return total;
}

for (const [label, run] of [
  ["at rest", atRest],
  ["through set-up, create, rollout and delete", lifeCycles],
] as const) {
  await run();
  const before = process.cpuUsage();
  const syncs = await run();
  const { user, system } = process.cpuUsage(before);
  console.log(`${((user + system) / syncs).toFixed(1)} µs a sync ${label} (${syncs} syncs, five children)`);
}
