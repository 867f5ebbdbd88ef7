// What people and faults do during a chaos run.
import type { Fault, FaultChooser } from "../fake-coder/index.ts";
import type { KubeObject } from "../stand-in/index.ts";
import type { Random } from "../stand-in/random.ts";
import { StoreError } from "../stand-in/store.ts";
import { type Count, organizationID } from "./chaos-judge.ts";
import type { Cluster, RunningCoder } from "./support/cluster.ts";
import { provisioner } from "./support/objects.ts";
import { sleep } from "./support/wait.ts";

export const NAMESPACES = ["red", "green", "blue"];
export const ORGANIZATIONS = ["default", "second"];
/** Each is the namespace and name of a provisioner that comes and goes. */
export const SLOTS = NAMESPACES.flatMap((namespace) =>
  Array.from({ length: 8 }, (_, index) => ({ namespace, name: `${namespace}-${index}` })),
);
/** Few enough that provisioners and the person meet under one name. */
const keyNames = ({ name }: Slot) => [name, `${name}b`, "contested"];

type Slot = (typeof SLOTS)[number];

export interface Scene {
  cluster: Cluster;
  coder: RunningCoder;
  random: Random;
  count: Count;
}

const named = (metadata: Slot) => ({ kind: "CoderProvisioner", metadata }) as KubeObject;

export function make({ cluster, random }: Scene, { namespace, name }: Slot) {
  const spec = { key: { naming: random.pick(["Exact", "Unique"]) }, terminationGracePeriodSeconds: 3 };
  return cluster.api.create(provisioner(namespace, name, spec));
}

const edit = (spec: (random: Random, slot: Slot) => object) => (scene: Scene, slot: Slot) =>
  scene.cluster.api.patch(named(slot), { spec: spec(scene.random, slot) });

function rotate({ cluster, random }: Scene, slot: Slot) {
  return cluster.api.patch(named(slot), { metadata: { annotations: { "coder.com/rotate": random.hex(8) } } });
}

function loseSecret({ cluster }: Scene, { namespace, name }: Slot) {
  return cluster.api.delete({ kind: "Secret", metadata: { namespace, name: `${name}-provisioner-key` } });
}

function personMakesKey({ coder, random }: Scene, slot: Slot) {
  const [name, organization] = [random.pick(keyNames(slot)), random.pick(ORGANIZATIONS)];
  const id = organizationID(coder, organization);
  if (coder.keys.some((key) => key.name === name && key.organization === id)) return false;
  return coder.person.createKey(name, { organization });
}

const personDeletesKey = (madeBy: string) => (scene: Scene) => {
  const keys = scene.coder.keys.filter((key) => key.madeBy === madeBy);
  return keys.length > 0 && scene.coder.person.deleteKey(scene.random.pick(keys));
};

/** An action that resolves to false found nothing to do. */
const ACTIONS: [weight: number, name: string, act: (scene: Scene, slot: Slot) => unknown][] = [
  [14, "make a provisioner", make],
  [3, "delete a provisioner", (scene, slot) => scene.cluster.api.delete(named(slot))],
  [1, "delete one in the foreground", (scene, slot) => scene.cluster.api.delete(named(slot), "Foreground")],
  [3, "rotate", rotate],
  [2, "edit tags", edit((random) => ({ tags: { round: random.hex(4) } }))],
  [1, "edit the key's name", edit((random, slot) => ({ key: { name: random.pick(keyNames(slot)) } }))],
  [1, "edit the naming", edit((random) => ({ key: { naming: random.pick(["Exact", "Unique"]) } }))],
  [1, "edit the organization", edit((random) => ({ organizationName: random.pick(ORGANIZATIONS) }))],
  [2, "edit replicas", edit((random) => ({ replicas: random.int(1, 3) }))],
  [2, "delete a key Secret", loseSecret],
  [2, "a person makes a key", personMakesKey],
  [1, "a person deletes their key", personDeletesKey("person")],
  [2, "a person deletes our key", personDeletesKey("client")],
];

export async function actOnce(scene: Scene): Promise<void> {
  const { random, count } = scene;
  const [, name, act] = random.weighted(ACTIONS.map((action) => [action[0], action] as const));
  try {
    if ((await act(scene, random.pick(SLOTS))) !== false) count(`did: ${name}`);
  } catch (error) {
    const hadNoSubject = error instanceof StoreError && ["NotFound", "AlreadyExists"].includes(error.reason);
    if (!hadNoSubject) throw error;
  }
  await sleep(random.int(0, 400));
}

/** Waits for a write to reach Coder first, if one comes soon: that is when a death hurts most. */
export async function killOnce({ cluster, coder, random, count }: Scene): Promise<void> {
  await sleep(random.int(1000, 6000));
  await Promise.race([sleep(2000), new Promise((resolve) => (coder.onChange = resolve))]);
  await sleep(random.int(0, 60));
  const [name, victims] = random.weighted([
    [3, ["one replica", [random.pick(cluster.replicas)]]],
    [1, ["both replicas", cluster.replicas]],
    [2, ["Metacontroller", [cluster.metacontroller]]],
  ] as const);
  count(`killed: ${name}`);
  await Promise.all(victims.map((victim) => victim.restart("SIGKILL")));
}

const FAULTS: [weight: number, fault: Fault][] = [
  [12, { type: "lose-answer" }],
  [3, { type: "fail", afterCommit: true }],
  [3, { type: "reset" }],
  [3, { type: "echo-secret", status: 500 }],
  [1, { type: "hang", afterCommit: true }],
];

/** Strikes one write in eight and one read in forty. */
export function faultChooser(random: Random, count: Count): FaultChooser {
  return ({ method, path }) => {
    const isWrite = method !== "GET" && path.includes("/provisionerkeys");
    if (!random.chance(isWrite ? 1 / 8 : 1 / 40)) return undefined;
    const fault = random.weighted(FAULTS);
    count(`Coder fault on a ${isWrite ? "write" : "read"}: ${fault.type}`);
    return fault;
  };
}
