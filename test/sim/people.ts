// What people do in Coder, behind the service's back. Each action returns what it did, or nothing if it could not.
import { renewToken, sourceOf, tokenIn, urlOf } from "./planes.ts";
import { secretValue } from "../stand-in/index.ts";

export const NAMES = ["x", "y", "z"];

export const pickFrom = (sim, choices) => (choices.length > 0 ? sim.random.pick(choices) : undefined);

const existing = (sim) => [...sim.ownership.entries.values()].filter(({ goneAt }) => goneAt === undefined);

/** A name that is taken, say, is no more than an action that did not happen. */
export function unlessRefused(act) {
  try {
    return act();
  } catch (error) {
    if (error.message.startsWith("The fake Coder refused") || error.reason === "Forbidden") return undefined;
    throw error;
  }
}

/** Deletes a thing, and makes another that looks the same, mark and all. */
function imitate(sim, entry) {
  const { kind, coder, thing } = entry;
  if (entry.goneAt === undefined) kind.remove(coder, thing);
  const twin = kind.imitate(coder, thing, entry.marked);
  sim.ownership.entries.get(twin.id).imitates = entry.imitates ?? entry;
  return entry.name;
}

/** Just before one of our writes arrives, a person takes the name that it is about. */
export function meddle(sim, coder, { method, caller }) {
  const { object } = caller.call;
  const ours = [...sim.ownership.entries.values()].filter(
    (entry) =>
      entry.kind.imitate && entry.coder === coder && entry.owner?.metadata.uid === object.metadata.uid,
  );
  const kind = sim.kinds.find((each) => each.kind === object.kind);
  const victim = pickFrom(
    sim,
    ours.filter(({ goneAt }) => goneAt === undefined),
  );
  unlessRefused(() => (method === "POST" ? kind?.squat(coder, object) : victim && imitate(sim, victim)));
}

function breaks(sim, what, mend) {
  sim.breakages.push({ what, mend });
  return what;
}

function someToken(sim) {
  const plane = pickFrom(sim, sim.store.list("CoderControlPlane"));
  const source = plane?.spec.external && sourceOf(sim, plane);
  const coder = source && sim.coders.get(urlOf(plane));
  const token = coder && tokenIn(coder, secretValue(source, "token"));
  return token && { plane, coder, token, what: `${plane.metadata.namespace}/${plane.metadata.name}` };
}

function someURL(sim) {
  const plane = pickFrom(sim, sim.store.list("CoderControlPlane"));
  return plane && urlOf(plane);
}

export const IN_CODER = {
  "take a name": [
    4,
    (sim) => {
      const kind = sim.random.pick(sim.kinds);
      const object = pickFrom(sim, sim.store.list(kind.kind));
      const coder = sim.coders.get(someURL(sim));
      return object && coder && kind.nameOf(kind.squat(coder, object, sim.random.pick(NAMES)));
    },
  ],
  "delete a thing": [
    6,
    (sim) => {
      const entry = pickFrom(sim, existing(sim));
      entry?.kind.remove(entry.coder, entry.thing);
      return entry?.name;
    },
  ],
  "imitate a thing": [
    4,
    (sim) => {
      const ours = [...sim.ownership.entries.values()].filter(({ owner, kind }) => owner && kind.imitate);
      const entry = ours.at(-sim.random.int(1, 2));
      return entry && imitate(sim, entry);
    },
  ],
  "edit a thing": [
    4,
    (sim) => {
      const entry = pickFrom(
        sim,
        existing(sim).filter(({ kind }) => kind.tamper),
      );
      return entry?.kind.tamper(sim, entry);
    },
  ],
  "swap organizations' names": [
    2,
    (sim) => {
      const coder = sim.coders.get(someURL(sim));
      if (!coder?.organizations.some(({ name }) => name === "red")) return undefined;
      coder.person.renameOrganization("red", `was-red-${sim.serial()}`);
      if (sim.random.chance(0.7)) coder.person.renameOrganization("blue", "red");
      return `in ${coder.label}`;
    },
  ],
  "take a token's rights": [
    1.5,
    (sim) => {
      const { token, coder, what } = someToken(sim) ?? {};
      if (!token?.user.siteRoles.length) return undefined;
      // Neither a plain member nor an outsider is refused every list: some are just empty, or not found.
      const organizations = sim.random.pick([coder.organizations, []]);
      const memberships = Object.fromEntries(organizations.map(({ id }) => [id, "member"]));
      Object.assign(token.user, { siteRoles: [], memberships });
      return breaks(sim, `rights of ${what}`, () => (token.user.siteRoles = ["owner"]));
    },
  ],
  "revoke a token": [
    1,
    (sim) => {
      const { token, coder, plane, what } = someToken(sim) ?? {};
      if (!token) return undefined;
      coder.person.revokeToken(token.secret);
      return breaks(sim, `token of ${what}`, () => renewToken(sim, plane));
    },
  ],
  "let the licence lapse": [
    1,
    (sim) => {
      const coder = sim.coders.get(someURL(sim));
      if (!coder || coder.unlicensed) return undefined;
      const license = (on) => {
        coder.unlicensed = !on;
        coder.person.setFeatures({ external_provisioner_daemons: on, workspace_proxy: on, aibridge: on });
      };
      license(false);
      return breaks(sim, `licence of ${coder.label}`, () => license(true));
    },
  ],
  "take Coder down": [
    2.5,
    (sim) => {
      const url = someURL(sim);
      if (!url || sim.down.has(url)) return undefined;
      sim.down.add(url);
      return breaks(sim, url, () => sim.down.delete(url));
    },
  ],
  "lead a URL to another database": [
    1,
    (sim) => {
      const url = someURL(sim);
      const coder = sim.coders.get(url);
      if (!coder || !"AB".includes(coder.label)) return undefined;
      const other = sim.addCoder("C");
      // It accepts the same tokens, so that only its deployment ID gives it away.
      for (const { id, secret } of coder.tokens)
        Object.assign(other.person.token(other.person.issueToken()), { id, secret });
      sim.coders.set(url, other);
      other.swappedInAt = sim.clock.now();
      return breaks(sim, `database at ${url}`, () => sim.coders.set(url, coder));
    },
  ],
};
