// The tests in this folder hold for AI providers and MCP servers alike. A `subject` says how one kind spells things.
import { credential } from "../../support/manifests.ts";
import { MINUTE, World } from "../../support/world.ts";

export const ORIGIN = "https://service.test";
export const OTHER_ORIGIN = "https://elsewhere.test";
export const FIRST = "aaaa-the-first-value-1111";
export const SECOND_VALUE = "bbbb-the-second-value-2222";
export const THIRD = "cccc-the-third-value-3333";
export const ADMINS = "zzzz-an-admins-own-value-9999";
export const PATCH = { method: "PATCH" };
export const OPT_IN = { mcpServers: { organizations: ["default"] } };
/** Long enough for a sync at rest that reads Coder afresh. */
export const NOTICE_MS = 2 * MINUTE;

export const keySecret = (value = FIRST, origins = ORIGIN) => credential("key", { value }, origins);
export const keyRef = { name: "key", key: "value" };
export const bodies = (requests) => requests.map(({ body }) => JSON.parse(body));

/** A world with a control plane, and short ways to reach the one object, named `it`, and its thing in Coder. */
export async function emptyStage(subject, planeSpec = {}) {
  const world = await World.withControlPlane({ spec: { ...OPT_IN, ...planeSpec } });
  const { coder } = world;
  const { kind } = subject;
  return {
    world,
    coder,
    things: () => subject.things(coder),
    seen: () => subject.view(subject.things(coder)[0]),
    state: () => world.state(kind, "it"),
    message: () => world.condition(kind, "it").message,
    object: () => world.get(kind, "it"),
    create: (spec?, metadata?) => world.apply(keySecret(), subject.manifest(spec, metadata)),
    edit: (spec) => world.patch(kind, "it", { spec }),
    remove: (options?) => world.delete(kind, "it", options),
    admin: (fields) => subject.edit(coder, subject.things(coder)[0], fields),
    consent: (given) =>
      world.patch("Secret", "key", {
        metadata: { labels: { "coder.com/credential": given ? "true" : null } },
      }),
    /** What is written anywhere while five minutes pass. */
    async stirring() {
      const { writes, sentWrites } = await world.during(() => world.run(5 * MINUTE));
      return [...writes, ...sentWrites];
    },
    /** Loses the first status write after Coder has been sent a request with that method. */
    loseStatusAfter(method) {
      const since = coder.requests.length;
      world.store.intercept = (verb, object) => {
        const sent = coder.requests
          .slice(since)
          .some((each) => each.method === method && each.path !== "/authcheck");
        if (verb !== "status" || object.kind !== kind || !sent) return undefined;
        world.store.intercept = undefined;
        return "lose";
      };
    },
  };
}

export async function appliedStage(subject, spec = {}, planeSpec = {}) {
  const stage = await emptyStage(subject, planeSpec);
  await stage.create(spec);
  return stage;
}
