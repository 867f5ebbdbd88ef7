import { CoderError } from "../../src/coder/errors.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { FakeCoder, fakeTransport } from "../fake-coder/index.ts";
import { Random } from "../stand-in/random.ts";
import { SimClock } from "../stand-in/sim-clock.ts";

export const URL_OF_CODER = "https://coder.test";

/** A fake Coder and a gateway to it, on simulated time. Jitter is nil unless a test asks for it. */
export function world({ latencyMs = 0, gateway: gatewayOptions = {}, ...fakeOptions }: any = {}) {
  const clock = new SimClock();
  const random = new Random(1);
  const fake = new FakeCoder({ clock, random: () => random.next(), ...fakeOptions });
  const transport = fakeTransport({ [URL_OF_CODER]: fake }, clock, { latencyMs });
  const gateway = new CoderGateway({ transport, clock, random: () => 0.5, ...gatewayOptions });
  const target = { key: "plane", url: URL_OF_CODER, token: fake.token };

  /** A client of a new hook call. */
  const coder = (overrides = {}, options = {}) =>
    gateway.begin().connect({ ...target, ...overrides }, options);
  const as = (role, options = {}) => coder({ token: fake.person.issueToken({ role, ...options }) });

  /** A request that the client has no method for, or would never send. */
  function raw(method, path, body?, headers: any = { "Coder-Session-Token": fake.token }) {
    const url = `${URL_OF_CODER}/api/v2${path}`;
    const answer = fake.handle({ url, method, headers, body: JSON.stringify(body), timeoutMs: 1 });
    return { ...answer, json: answer.text ? JSON.parse(answer.text.split("\n")[0]) : undefined };
  }

  /** Lets time pass until the promise settles. Gives its value or error, and how long that took. */
  async function timed(promise) {
    const startedAt = clock.now();
    let settled;
    const note = (result) => (settled = { result, ms: clock.now() - startedAt });
    promise.then(note, note);
    if (!(await clock.runUntil(() => settled, 60_000))) throw new Error("The call never ended");
    return settled;
  }

  return { clock, fake, transport, gateway, target, coder, as, raw, timed, org: fake.organization.id };
}

/** The CoderError that a call must end in. */
export async function failure(call: Promise<unknown>): Promise<CoderError> {
  const result = await call.catch((error) => error);
  if (result instanceof CoderError) return result;
  throw new Error(
    `Expected a CoderError, got ${result instanceof Error ? result.stack : JSON.stringify(result)}`,
  );
}

export const messageOf = async (call: Promise<unknown>) => (await failure(call)).message;
