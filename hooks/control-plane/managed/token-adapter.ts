// Operator tokens, as the ledger sees them. A token's name is unique for its user, so the user stands where an organization would.
import { TOKEN_KEY } from "../../../src/access/grant.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Token } from "../../../src/coder/types.ts";
import { CONTROL_PLANE } from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { findSecret } from "../../../src/kube/protocol.ts";
import type { Adapter, Goal, Route, Thing, Users } from "../../../src/ledger/adapter.ts";
import type { Scene } from "../../../src/ledger/pass.ts";
import type { Ledger } from "../../../src/ledger/record.ts";
import { loadLedger, type OwningKind } from "../../../src/owner/owning-kind.ts";
import { parseStatus } from "../spec.ts";
import { nameOfTokenSecret } from "../token-secret.ts";
import { type Session, testToken } from "./session.ts";

const HOUR_MS = 3_600_000;
/** Coder's default cap for owners. */
export const LIFETIME_MS = 168 * HOUR_MS;
/** For a Coder whose cap was lowered. */
const SHORTER_LIFETIMES_MS = [24 * HOUR_MS, HOUR_MS];

/** Dependents read the token through caches, so the one before it stays valid for a while. */
export const DEPENDENTS: Users = {
  graceSeconds: 60,
  stopped: false,
  rolloutUnderWay: false,
  rolledOutTo: () => true,
};

function asThing(token: Token): Thing<Token> {
  return { id: token.id, name: token.token_name, organizationID: token.user_id, remote: token };
}

const overClient: Adapter<CoderClient, Token> = {
  noun: "operator token",
  list: async (coder, user) => (await coder.listTokens(user)).map(asThing),
  async seesAll(coder, user) {
    const me = await coder.me();
    return me.id === user || (me.roles ?? []).some(({ name }) => name === "owner");
  },
  remove: (coder, { id, organizationID }) => coder.deleteToken(id, organizationID),
  markName: (name, mark) => `${name}-${mark}`,
};

export function readLedger(parent: KubeObject): Ledger {
  return loadLedger(parseStatus(parent));
}

/** For CoderCleanup, which has another control plane's token and never signs in. */
export const operatorTokens: OwningKind<Token> = { ...CONTROL_PLANE, adapter: overClient, readLedger };

export const adapter: Adapter<Session, Token> = {
  noun: overClient.noun,
  markName: overClient.markName,
  list: async (session, user) => overClient.list(await session.client(), user),
  seesAll: async (session, user) => overClient.seesAll(await session.client(), user),
  remove: async (session, token) => overClient.remove(await session.client(), token),
  async identify(session, value) {
    const token = await testToken(session.visit, value);
    return typeof token === "string" ? undefined : asThing(token);
  },
};

function routeOf(session: Session): Route<Session> {
  const { request, endpoint, deploymentID } = session.visit;
  return {
    coder: session,
    controlPlaneRefName: request.parent.metadata.name,
    controlPlaneUID: request.parent.metadata.uid,
    coderURL: endpoint.url,
    deploymentID,
    // Whatever its scheme and port were, the record was made at our own Service.
    alsoServes: () => true,
    liveDeploymentID: async () => (await (await session.client()).buildInfo()).deployment_id,
  };
}

export function sceneOf(session: Session): Scene<Session, Token> {
  const { request, context, deploymentID } = session.visit;
  const { parent, children } = request;
  const { marks, now, clock, record } = context;
  return {
    ownerUID: parent.metadata.uid,
    annotations: parent.metadata.annotations,
    adapter,
    marks,
    now,
    clock,
    record,
    forgetReads: () => context.coder.forgetReads(),
    secret: (name) => findSecret(children, parent, name),
    routeFor: (each) =>
      each.deploymentID === deploymentID
        ? routeOf(session)
        : {
            reason: "ControlPlaneChanged",
            message: "Coder now uses another database. The token expires there by itself",
          },
  };
}

async function createToken(coder: CoderClient, name: string): Promise<string> {
  let answer = await attempt(coder.createToken({ name, lifetimeMs: LIFETIME_MS }));
  for (const lifetimeMs of SHORTER_LIFETIMES_MS) {
    if (answer instanceof CoderError && answer.detail === "rejected")
      answer = await attempt(coder.createToken({ name, lifetimeMs }));
  }
  if (answer instanceof CoderError) throw answer;
  return answer;
}

/** `working` is the token that the Secret holds. It is renewed after a third of its life, and at once if there is none. */
export function goalOf(session: Session, working: Token | undefined): Goal<Session, Token> {
  return {
    route: routeOf(session),
    name: "coder-sync",
    marked: true,
    followsDeployment: true,
    secretRef: { name: nameOfTokenSecret(session.visit.request.parent), key: TOKEN_KEY },
    rotateAfterMs: working ? (Math.min(working.lifetime_seconds * 1000, LIFETIME_MS) || LIFETIME_MS) / 3 : 0,
    async survey() {
      const { id } = await (await session.client()).me();
      return { organizationID: id, things: await adapter.list(session, id) };
    },
    create: async ({ name }) => ({ value: await createToken(await session.client(), name) }),
  };
}
