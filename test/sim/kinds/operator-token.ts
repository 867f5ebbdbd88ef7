// A managed control plane, and the tokens that it makes for itself. A fake Coder stands where its pods would.
import { secretValue } from "../../stand-in/index.ts";
import { coderObject } from "../../support/manifests.ts";
import { isDeleting, recordsOf, verdictOf } from "../records.ts";

const PLANE = "CoderControlPlane";
const MINUTE = 60_000;
const [NAMESPACE, NAME] = ["one", "main"];
export const MANAGED_URL = `http://${NAME}.${NAMESPACE}.svc.cluster.local:8080`;

/** Each new control plane gets a new database, with no user yet. Its tokens last an hour. */
export function applyManagedPlane(sim, spec) {
  const settings = { maxOwnerTokenLifetimeMs: 60 * MINUTE };
  sim.coders.set(MANAGED_URL, sim.addCoder("M", { firstUser: false, settings }));
  const own = {
    service: { port: 8080 },
    rbac: { workspacePerms: false },
    serviceAccount: { disableCreate: true },
  };
  return sim.store.apply(coderObject(PLANE, NAME, { ...own, ...spec }, { namespace: NAMESPACE }));
}

function managedPlane(sim) {
  const plane = sim.store.get(PLANE, NAMESPACE, NAME);
  return plane && !plane.spec.external && !isDeleting(plane) ? plane : undefined;
}

export const operatorToken = {
  kind: PLANE,
  thing: "token",
  /** Not a person's tokens, and not login sessions. */
  covers: (token) => token.madeBy === "client" && token.login_type === "token",
  things: (coder) => coder.tokens,
  nameOf: (token) => token.name,
  markOf: (token) => token.name,
  remove: (coder, token) => coder.person.revokeToken(token.secret),
};

/** The owner's password and its sessions are secrets too. */
export function noteSignIn(sim, { by, action, thing }) {
  const value = thing.password ?? thing.secret;
  if (by === "client" && action === "create" && value)
    sim.secrecy.entrust(value, "the owner's sign-in", NAMESPACE, [MANAGED_URL]);
}

export function managedTroubles(sim, plane) {
  return [
    sim.down.has(MANAGED_URL) && "CoderUnavailable",
    plane.spec.operatorAccess?.disabled && "OperatorAccessDisabled",
  ].filter(Boolean);
}

/** A repeated create took the name of a token that was gone. Nothing proves it ours, and a condition says so. */
function isReportedTwin(plane, { id, name }) {
  const kept = plane.status.conditions.find(({ type }) => type === "UnverifiedKeyKept");
  return kept?.message.includes(id) && recordsOf(plane).some((record) => record.name === name && !record.id);
}

/** No lock-out, and no pile of tokens. */
export function unexplainedManagedPlane(sim, plane) {
  const { type, reason, message, observedGeneration } = verdictOf(plane) ?? {};
  if (observedGeneration !== plane.metadata.generation) return "has not seen its spec";
  if (sim.down.has(MANAGED_URL))
    return reason === "CoderUnavailable" ? undefined : `says ${reason} while Coder is down`;
  const coder = sim.coders.get(MANAGED_URL);
  const disabled = plane.spec.operatorAccess?.disabled;
  if (disabled && coder.users.length === 0)
    return reason === "FirstUserNeeded" ? undefined : `says ${reason} of a Coder without users`;
  if (type !== "Ready") return `says ${reason}: ${message}`;

  const valid = coder.tokens.filter(({ expiresAt }) => expiresAt > sim.clock.now());
  const sessions = valid.filter(({ login_type }) => login_type === "password").length;
  if (sessions > sim.faults.struck)
    return `has left ${sessions} login sessions after ${sim.faults.struck} faults`;
  const twins = coder.tokens.filter((token) => isReportedTwin(plane, token));
  const owed = valid.filter(
    (token) => sim.ownership.owed.has(sim.ownership.entries.get(token.id)) && !twins.includes(token),
  );
  const wanted = disabled ? 0 : 1;
  if (owed.length !== wanted || recordsOf(plane).length !== wanted + twins.length)
    return `has ${owed.length} valid tokens, and ${recordsOf(plane).length} records`;
  const secret = sim.store.get("Secret", NAMESPACE, `${NAME}-operator-token`);
  if ((secret && secretValue(secret, "token")) !== owed[0]?.secret)
    return "is Ready, but its Secret holds no valid token";
  if (owed[0]?.expiresAt < sim.clock.now() + 30 * MINUTE) return "has not renewed its token";
  return Boolean(plane.status.operatorAccessReady) === !disabled ? undefined : "misreports its access";
}

export const ON_MANAGED_PLANE = {
  "switch operator access": [
    12,
    (sim) => {
      const plane = managedPlane(sim);
      if (!plane) return undefined;
      const set = (disabled) =>
        managedPlane(sim) &&
        sim.store.patch(PLANE, NAMESPACE, NAME, { spec: { operatorAccess: { disabled } } });
      const disabled = !plane.spec.operatorAccess?.disabled;
      set(disabled);
      if (disabled) sim.breakages.push({ what: "operator access", mend: () => set(false) });
      return disabled ? "off" : "on";
    },
  ],
  "revoke an operator token": [
    12,
    (sim) => {
      const entry = [...sim.ownership.owed].findLast(({ kind }) => kind === operatorToken);
      if (entry) operatorToken.remove(entry.coder, entry.thing);
      return entry?.name;
    },
  ],
  "delete the token Secret": [
    12,
    (sim) =>
      managedPlane(sim) && sim.store.delete("Secret", NAMESPACE, `${NAME}-operator-token`)
        ? "of one/main"
        : undefined,
  ],
  "let a token grow old": [
    25,
    (sim) => {
      if (!managedPlane(sim)) return undefined;
      const minutes = sim.random.pick([21, 21, 65]);
      sim.absenceMs = minutes * MINUTE;
      return `Metacontroller is away for ${minutes} minutes`;
    },
  ],
};
