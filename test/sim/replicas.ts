// Two replicas of the production service. Each write that they send to Coder is tagged with its hook call.
import { CoderGateway } from "../../src/coder/gateway.ts";
import { TransportError } from "../../src/coder/transport.ts";
import { Marks } from "../../src/ledger/marks.ts";
import { hooks } from "../../src/main.ts";
import { DEFAULT_POLICY } from "../../src/controller/hook.ts";
import { createRoutes } from "../../src/controller/routes.ts";
import { fakeTransport, tagRequests } from "../fake-coder/index.ts";

const LONGEST_CALL_MS = 28_000;
const MARKS = new Marks(["a mark key of at least 32 characters"]);

/** One hook call. It is also that call's abort signal, which is how a write leads back to it. */
class Call {
  aborted = false;
  /** The body of its 200. */
  answer = undefined;
  #listeners = [];

  constructor(body, startedAt) {
    this.body = body;
    this.object = body.parent ?? body.object;
    this.startedAt = startedAt;
  }

  addEventListener(_type, listener) {
    this.#listeners.push(listener);
  }

  removeEventListener(_type, listener) {
    this.#listeners = this.#listeners.filter((each) => each !== listener);
  }

  abort() {
    this.aborted = true;
    for (const listener of this.#listeners) listener();
  }
}

export class Replicas {
  calls = 0;
  #sim;
  #options;
  #running;

  /** Any two clocks differ by at most `skewMs`. */
  constructor(sim, options) {
    this.#sim = sim;
    this.#options = options;
    this.#running = [this.#boot(), this.#boot()];
  }

  /** Calls under way break off, and the caches and breakers are lost. */
  restart(index) {
    const replica = this.#running[index];
    this.#running[index] = this.#boot();
    replica.alive = false;
    for (const [call, reject] of replica.serving) {
      this.#sim.faults.struck++;
      call.abort();
      reject(new Error("connection reset"));
    }
  }

  call(hookCall) {
    const sim = this.#sim;
    const index = sim.random.int(0, 1);
    const { routes, serving } = this.#running[index];
    const call = new Call(hookCall.body, sim.clock.now());
    hookCall.onHangUp = () => call.abort();
    this.calls++;
    return new Promise((resolve, reject) => {
      serving.set(call, reject);
      const answered = (answer) => {
        serving.delete(call);
        const tookMs = sim.clock.now() - call.startedAt;
        if (tookMs > LONGEST_CALL_MS) sim.violate("slow", `${hookCall.path} took ${tookMs} ms`);
        if (answer.status === 200) {
          call.answer = answer.body;
          sim.ownership.checkAnswer(call);
          sim.tenancy.checkAnswer(call);
          sim.queue.checkAnswer(call);
        } else if (answer.status !== 429) sim.violate("crash", `${hookCall.path}: ${answer.body.message}`);
        resolve(answer);
      };
      const threw = (error) => sim.violate("crash", `${hookCall.path} threw ${error.stack}`);
      call.replica = index;
      routes.get(hookCall.path).answer(hookCall.body, call).then(answered, threw);
    });
  }

  #boot() {
    const sim = this.#sim;
    const { random } = sim;
    const { latencyMs, skewMs } = this.#options;
    const clock = sim.clock.skewed((random.pick([-0.5, 0.5, random.next() - 0.5]) * skewMs) | 0);
    const replica = { alive: true, serving: new Map(), routes: undefined };
    const wire = tagRequests(
      fakeTransport(sim.coders, sim.clock, { latencyMs }),
      ({ signal, url }) => signal && { call: signal, sentAt: sim.clock.now(), origin: new URL(url).origin },
    );
    const transport = (request) =>
      replica.alive ? wire(request) : Promise.reject(new TransportError("aborted"));
    const routes = createRoutes({
      hooks,
      gateway: new CoderGateway({ transport, clock, random: () => random.next() }),
      clock,
      marks: () => MARKS,
      policy: DEFAULT_POLICY,
      randomBytes: (length) => Buffer.from(random.hex(length * 2), "hex"),
      onEvent: (event) => {
        sim.events.push(event);
        sim.count("log", `${event.hook} ${event.type}`);
        sim.secrecy.scan(event.message, "the log");
      },
    });
    replica.routes = new Map(routes.map((route) => [route.path, route]));
    return replica;
  }
}
