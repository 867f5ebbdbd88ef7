// One simulated run's world: the production service between the Metacontroller stand-in and fake Coders.
import { FakeCoder } from "../fake-coder/index.ts";
import { MemoryStore, Metacontroller, Pods, Random, SimClock } from "../stand-in/index.ts";
import { CONTROLLERS, CRDS, HOOK_TOKEN } from "../support/world.ts";
import { Faults } from "./faults.ts";
import { KINDS } from "./kinds/index.ts";
import { Ownership } from "./ownership.ts";
import { URLS } from "./planes.ts";
import { Queue } from "./queue.ts";
import { Replicas } from "./replicas.ts";
import { Secrecy } from "./secrecy.ts";
import { Tenancy } from "./tenancy.ts";
import { followWrites } from "./trace.ts";

/** Rights in other namespaces take no part in the ledger, and would be a fifth of all hook calls. */
const LEDGER_CONTROLLERS = CONTROLLERS.filter(
  ({ metadata }) => !metadata.name.startsWith("coder-workspace-"),
);

export class Violation extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export class Sim {
  clock = new SimClock();
  /** By origin. */
  coders = new Map();
  fakes = [];
  /** Origins that refuse connections. */
  down = new Set();
  /** What people have broken, and how to mend it. */
  breakages = [];
  /** What the service logged. */
  events = [];
  /** How often each thing happened, by `group: name`. */
  counts = new Map();
  /** How long a pod stays busy after SIGTERM. */
  busyMs = 0;
  /** Set by an action, for Metacontroller to be away for so long. */
  absenceMs = 0;
  #violation;
  #start = this.clock.now();
  #serial = 0;
  #connections = new Map();

  /** `trace` is a list to fill, and `verbose` adds every hook call and request to it. */
  constructor({ seed, theme, trace, verbose = false, strict = false, latencyMs = 0, skewMs = 0 }) {
    const { clock } = this;
    this.theme = theme;
    this.trace = trace;
    this.verbose = verbose;
    this.random = new Random(seed);
    this.store = new MemoryStore({ clock, random: this.random.fork(), crds: CRDS, strict });
    this.faults = new Faults(this);
    this.ownership = new Ownership(this);
    this.secrecy = new Secrecy(this);
    this.tenancy = new Tenancy(this);
    this.queue = new Queue(this);
    this.replicas = new Replicas(this, { latencyMs, skewMs });
    this.pods = new Pods({
      store: this.store,
      clock,
      started: (pod) => this.#startPod(pod),
      terminating: (pod) => {
        // A job made up for each pod that stops would be new demand, and would start another pod.
        if (theme === "autoscaling") return this.queue.busyMs(pod);
        if (this.busyMs > 0) this.#connections.get(pod)?.build?.();
        return this.busyMs;
      },
      stopped: (pod) => {
        this.queue.leave(pod);
        this.#connections.get(pod)?.stop?.();
      },
    });
    this.metacontroller = new Metacontroller({
      store: this.store,
      clock,
      controllers: LEDGER_CONTROLLERS,
      call: (call) => this.replicas.call(call),
      lag: (resource, event) => this.faults.lag(resource, event),
      faults: this.faults,
      onHook: (exchange) => this.secrecy.checkExchange(exchange),
      onSyncError: (_parent, message) => this.secrecy.scan(message, "an event"),
    });
    if (trace) followWrites(this);
    const [first, second, alias] = URLS;
    this.coders.set(first, this.addCoder("A")).set(second, this.addCoder("B"));
    this.coders.set(alias, this.coders.get(first));
    this.store.apply(HOOK_TOKEN);
    clock.afterEach = () => this.check();
  }

  addCoder(label, options = {}) {
    const random = this.random.fork();
    const { clock } = this;
    const coder = new FakeCoder({ clock, random: () => random.next(), logRequests: false, ...options });
    coder.label = label;
    for (const name of ["red", "blue"]) coder.person.createOrganization(name);
    coder.onChange = (change) => this.ownership.onChange(coder, change);
    coder.chooseFault = (request) => {
      this.secrecy.checkRequest(request);
      return this.faults.forRequest(coder, request);
    };
    this.fakes.push(coder);
    return coder;
  }

  /** Throws the first violation so far. It runs after each event of the clock. */
  check() {
    this.ownership.checkRecorded();
    if (this.#violation) throw this.#violation;
  }

  /** It does not throw, since the code that calls it would take that for a fault. */
  violate(kind, message) {
    this.#violation ??= new Violation(kind, message);
  }

  excuse(limit, message) {
    this.count("limit", limit);
    this.note(`known limit (${limit}): ${message}`);
  }

  count(group, name) {
    const key = `${group}: ${name}`;
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
  }

  note(line) {
    this.trace?.push(`${((this.clock.now() - this.#start) / 1000).toFixed(3).padStart(9)}  ${line}`);
  }

  /** A number that this run has not used. */
  serial() {
    return ++this.#serial;
  }

  #startPod(pod) {
    const kind = KINDS.find(({ pods }) => pods && pod.env[pods.valueVariable] !== undefined);
    if (!kind) return true;
    const [url, value] = [pod.env[kind.pods.urlVariable], pod.env[kind.pods.valueVariable]];
    this.secrecy.checkDestination(value, url, `pod ${pod.name}`);
    const coder = this.coders.get(url);
    const connection = coder && kind.pods.connect(coder, value, pod.name);
    this.#connections.set(pod, connection);
    if (connection && this.theme === "autoscaling") this.queue.join(pod, coder, connection.daemon);
    if (this.verbose) this.note(`  pod ${pod.name} ${connection ? "connects to" : "is refused by"} ${url}`);
    return connection !== undefined;
  }
}
