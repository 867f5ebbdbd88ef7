// Watches a cluster and its fake Coder for a broken promise.
import { Marks } from "../../src/ledger/marks.ts";
import { type KubeObject, secretValue } from "../stand-in/index.ts";
import { isOnRecord, isRightlyKept, recordsOf, SecretScanner } from "./chaos-promises.ts";
import { tookRecordedName, trueEnd, type Truth } from "./chaos-promises.ts";
import type { Cluster, RunningCoder } from "./support/cluster.ts";

const LAST_APPLIED = "metacontroller.k8s.io/last-applied-configuration";
const HOLDERS = ["CoderProvisioner", "CoderCleanupTask"];
const WATCHED = [...HOLDERS, "CoderCleanup", "CoderControlPlane", "Event", "Deployment", "Secret"];

export type Count = (what: string) => void;

/** "default" stands for the default organization, whatever its name. */
export const organizationID = ({ person }: RunningCoder, name: string): string =>
  person.call("GET", `/organizations/${name}`).id;

const nameOf = ({ kind, metadata }: KubeObject) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;

export class Judge {
  readonly violations = new Set<string>();
  readonly #cluster: Cluster;
  readonly #coder: RunningCoder;
  readonly #count: Count;
  readonly #scanner = new SecretScanner();
  /** Every key ID that any status has shown. */
  readonly #recorded = new Set<string>();
  readonly #logsRead = new Map<string, number>();
  #secretsKnown = 0;
  #changesRead = 0;
  #marks!: Marks;

  constructor(cluster: Cluster, coder: RunningCoder, count: Count) {
    this.#cluster = cluster;
    this.#coder = coder;
    this.#count = count;
  }

  async start(): Promise<void> {
    const { api, namespace } = this.#cluster;
    const own = await api.get("Secret", namespace, "coder-sync");
    const [markKey, hookToken] = ["mark-keys", "hook-token"].map((key) => secretValue(own, key)!.trim());
    this.#marks = new Marks([markKey!]);
    for (const secret of [markKey!, hookToken!]) this.#scanner.add(secret);
    for (const kind of WATCHED)
      await api.store.watch(await api.resource(kind), ({ object }) => this.#see(object));
  }

  #violate(what: string): void {
    if (!this.violations.has(what)) console.log(`${new Date().toISOString()} VIOLATION: ${what}`);
    this.violations.add(what);
  }

  #scan(where: string, text: string): void {
    const { secrets } = this.#coder;
    if (secrets.size > this.#secretsKnown) for (const secret of secrets) this.#scanner.add(secret);
    this.#secretsKnown = secrets.size;
    if (this.#scanner.finds(text)) this.#violate(`a secret shows in ${where}`);
  }

  /** Metacontroller copies a new value into the Secret's own annotation. The next sync scrubs it, as `finish` checks. */
  #see(object: KubeObject): void {
    this.#count("checked: versions of objects");
    const annotations = { ...object.metadata.annotations, [LAST_APPLIED]: undefined };
    const shown = object.kind === "Secret" ? { ...object.metadata, annotations } : object;
    this.#scan(nameOf(object), JSON.stringify(shown));
    if (!HOLDERS.includes(object.kind)) return;
    for (const { id } of recordsOf(object)) {
      if (!id || this.#recorded.has(id)) continue;
      this.#recorded.add(id);
      if (this.#coder.changes.find((change) => change.id === id)?.by !== "client")
        this.#violate(`${nameOf(object)} claims key ${id}, which we did not make`);
    }
  }

  /** Owners first: a record is in a task before its owner lets go of it. */
  async #holders(): Promise<[pools: KubeObject[], cleanups: KubeObject[]]> {
    const { api } = this.#cluster;
    return [await api.list("CoderProvisioner"), await api.list("CoderCleanupTask")];
  }

  async #checkRecords(): Promise<void> {
    const before = this.#coder.keys.filter(({ madeBy }) => madeBy === "client");
    const records = (await this.#holders()).flat().flatMap(recordsOf);
    const stillThere = new Set(this.#coder.keys);
    for (const key of before.filter((each) => stillThere.has(each))) {
      this.#count("checked: keys on record");
      if (!isOnRecord(key, records, this.#marks))
        this.#violate(`key ${key.name} (${key.id}, made ${key.created_at}) is ours, and on no record`);
    }
  }

  /** Leaves the newest for later, since the watch that shows a record can be behind its delete. */
  #checkDeletes(until: number): void {
    const { changes } = this.#coder;
    for (; (changes[this.#changesRead]?.at ?? Infinity) <= until; this.#changesRead++) {
      const change = changes[this.#changesRead]!;
      if (change.kind !== "key" || change.by !== "client") continue;
      this.#count(`keys: ${change.action}d by us`);
      if (change.action !== "delete" || (change.thing.madeBy === "client" && this.#recorded.has(change.id)))
        continue;
      if (tookRecordedName(change, changes, this.#recorded))
        this.#count("known limit: a key was replaced between our list and our delete");
      else
        this.#violate(
          `we deleted ${change.thing.madeBy}-made key ${change.thing.name} (${change.id}) unrecorded`,
        );
    }
  }

  #checkLogs(): void {
    for (const daemon of [...this.#cluster.replicas, this.#cluster.metacontroller]) {
      const log = daemon.log();
      const unread = log.slice(this.#logsRead.get(daemon.name) ?? 0);
      this.#scan(`the log of ${daemon.name}`, unread);
      if (unread.includes("InternalError")) this.#violate(`a hook call crashed in ${daemon.name}`);
      this.#logsRead.set(daemon.name, log.lastIndexOf("\n") + 1);
    }
  }

  async check(): Promise<void> {
    await this.#checkRecords();
    this.#checkDeletes(Date.now() - 5000);
    this.#checkLogs();
  }

  /** How each thing has come to rest, and what has not. */
  async ends(): Promise<{ ended: string[]; restless: string[] }> {
    const [pools, cleanups] = await this.#holders();
    const secrets = await this.#cluster.api.list("Secret");
    const truth: Truth = {
      keys: this.#coder.keys,
      now: Date.now(),
      organizationID: (name) => organizationID(this.#coder, name),
      held: ({ metadata: { namespace }, status: { secretRef } }) => {
        const isIt = ({ metadata }) => metadata.namespace === namespace && metadata.name === secretRef.name;
        return secretValue(secrets.find(isIt), secretRef.key);
      },
    };
    const [ended, restless] = [[] as string[], [] as string[]];
    for (const pool of pools) {
      const end = trueEnd(pool, truth);
      const { conditions, pendingKeys } = pool.status ?? {};
      if (end) ended.push(`provisioners ${end}`);
      else restless.push(`${nameOf(pool)}: ${JSON.stringify([conditions?.[0], pendingKeys])}`);
    }
    for (const record of cleanups.flatMap(recordsOf)) {
      if (isRightlyKept(record, truth)) ended.push("records in CoderCleanup for a person");
      else restless.push(`CoderCleanup: ${JSON.stringify(record)}`);
    }
    return { ended, restless };
  }

  async finish(): Promise<void> {
    await this.check();
    this.#checkDeletes(Date.now());
    for (const secret of await this.#cluster.api.list("Secret"))
      this.#scan(`the metadata of ${nameOf(secret)}`, JSON.stringify(secret.metadata));
    const { ended, restless } = await this.ends();
    for (const end of ended) this.#count(`at the end: ${end}`);
    for (const what of restless) this.#violate(`neither settled nor stalled with a true reason: ${what}`);
    await this.#cluster.untilQuiet(5000).catch((error) => this.#violate(error.message));
  }
}
