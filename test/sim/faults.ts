// Every place where a fault can strike asks `choose`. Random runs throw dice there; the sweep counts the places.
import { meddle } from "./people.ts";

const between = (least, most) => (random) => random.int(least, most);

const LAGS = { "cache lags briefly": between(2, 3000), "cache lags long": between(6000, 50_000) };

const ANY_REQUEST = {
  "Coder fails": () => ({ type: "fail" }),
  "Coder hangs": () => ({ type: "hang" }),
  "Coder answers slowly": (random) => ({ type: "slow", ms: random.int(20, 3900) }),
  "Coder is unreachable": () => ({ type: "down" }),
  "Coder limits the rate": () => ({ type: "rate-limit" }),
  "Coder echoes secrets": (random) => ({ type: "echo-secret", status: random.pick([400, 500]) }),
  "a proxy answers 404": () => ({ type: "foreign-404" }),
  "a proxy redirects": () => ({ type: "redirect" }),
};

const WRITE_REQUEST = {
  ...ANY_REQUEST,
  "a write's answer is lost": () => ({ type: "lose-answer" }),
  "a write commits, then fails": (random) =>
    random.pick([
      { type: "fail", afterCommit: true },
      { type: "html", afterCommit: true },
      { type: "hang", afterCommit: true },
    ]),
  "a write commits late": (random) => ({
    type: "commit-late",
    ms: random.int(100, 29_000),
    reset: random.chance(0.5),
  }),
  "a write commits over 30 s late": (random) => ({ type: "commit-late", ms: random.int(31_000, 70_000) }),
};

/** The faults that each place offers. */
export const SITES = {
  cache: Object.keys(LAGS),
  response: ["a hook's response is lost", "Metacontroller restarts"],
  child: ["a child write is lost", "a child write is delayed"],
  status: [
    "a status write is lost",
    "a status write is delayed",
    "Metacontroller dies before a status write",
  ],
  read: Object.keys(ANY_REQUEST),
  write: [...Object.keys(WRITE_REQUEST), "a replica dies in mid-write", "a person gets in first"],
};

export class Faults {
  /** Given a site and what it concerns, names a fault or none. Unset while there are no faults. */
  choose = undefined;
  /** When the last fault that is still playing out ends. */
  lastEffectAt = 0;
  /** How many have struck. */
  struck = 0;
  /** The UIDs of the objects that had a write answered 400. */
  rejected = new Set();
  #sim;
  #lose = false;

  constructor(sim) {
    this.#sim = sim;
  }

  #at(site, subject) {
    const fault = this.choose?.(site, subject);
    if (!fault) return undefined;
    const sim = this.#sim;
    this.struck++;
    sim.count("fault", fault);
    const { method, path, kind, metadata } = subject;
    if (sim.trace) sim.note(`fault: ${fault} (${method ?? kind} ${path ?? metadata.name})`);
    return fault;
  }

  #lasting(ms) {
    this.lastEffectAt = Math.max(this.lastEffectAt, this.#sim.clock.now() + ms);
    if (ms > 0) this.#sim.note(`       by ${ms} ms`);
    return ms;
  }

  #restartMetacontroller() {
    const { metacontroller, clock, random } = this.#sim;
    metacontroller.stop();
    clock.after(this.#lasting(random.int(1, 3000)), () => void metacontroller.start());
  }

  lag(_resource, { object }) {
    const fault = this.#at("cache", object);
    return fault ? this.#lasting(LAGS[fault](this.#sim.random)) : 0;
  }

  loseResponse({ hook, call: { body } }) {
    const fault = hook === "customize" ? undefined : this.#at("response", body.parent ?? body.object);
    if (fault === "Metacontroller restarts") this.#restartMetacontroller();
    return fault !== undefined;
  }

  /** The stand-in asks this first of each write, so the write's whole fate is chosen here. */
  delayWrite({ part, object }) {
    const fault = this.#at(part === "child" ? "child" : "status", object);
    this.#lose = fault?.endsWith("lost") ?? false;
    if (fault?.startsWith("Metacontroller")) this.#restartMetacontroller();
    return fault?.endsWith("delayed") ? this.#lasting(this.#sim.random.int(1, 8000)) : 0;
  }

  loseWrite() {
    const lose = this.#lose;
    this.#lose = false;
    return lose;
  }

  forRequest(coder, request) {
    const sim = this.#sim;
    if (sim.verbose) sim.note(`    ${request.method} ${request.origin}${request.path}`);
    if (sim.down.has(request.origin)) {
      // An outage that begins between a sign-in and its logout leaves a session, as any other fault there does.
      if (request.path === "/users/logout") this.struck++;
      return { type: "down" };
    }
    // Only writes are tagged.
    const fault = this.#at(request.caller ? "write" : "read", request);
    if (!fault) return undefined;
    if (fault === "a person gets in first") return { type: "before", run: () => meddle(sim, coder, request) };
    if (fault === "a replica dies in mid-write") {
      sim.clock.after(0, () => sim.replicas.restart(request.caller.call.replica));
      return { type: "commit-late", ms: this.#lasting(sim.random.pick([1, 500, 8000])) };
    }
    const played = WRITE_REQUEST[fault](sim.random);
    if (played.status === 400 && request.caller) this.rejected.add(request.caller.call.object.metadata.uid);
    this.#lasting(played.ms ?? 0);
    return played;
  }
}

/** Each run has its own few kinds of fault, at its own rate, so that rare ones meet each other. `only` names them instead. */
export function randomFaults(random, only) {
  if (only) return (site) => SITES[site].find((name) => only.includes(name) && random.chance(0.3));
  const intensity = random.pick([0.3, 1, 1, 2]);
  const rates = { cache: 0.06, response: 0.04, child: 0.07, status: 0.08, read: 0.04, write: 0.35 };
  const enabled = {};
  for (const site in SITES) enabled[site] = SITES[site].filter(() => random.chance(0.45));
  return (site) =>
    enabled[site].length > 0 && random.chance(rates[site] * intensity)
      ? random.pick(enabled[site])
      : undefined;
}
