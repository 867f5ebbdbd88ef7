// Operator tokens, as the resource that a managed control plane owns in Coder.
// A token's name is unique for its user, so the user stands where another kind has an organization.
import { TOKEN_KEY } from "../../../src/access/operator-token.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Connection } from "../../../src/controller/connections.ts";
import type { DesiredResource, ExternalResource } from "../../../src/controller/external.ts";
import { loadLedger } from "../../../src/controller/stored-ledger.ts";
import { CONTROL_PLANE } from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import type { Observed } from "../../../src/ledger/input.ts";
import { type ApiToken, createToken, deleteToken, getOwnUser, getToken, listTokens } from "../api.ts";
import { parseStatus } from "../spec.ts";
import { nameOfTokenSecret } from "../token-secret.ts";

const HOUR_MS = 3_600_000;
/** Coder's default cap for owners. */
const LIFETIME_MS = 168 * HOUR_MS;
/** For a Coder whose cap was lowered. */
const SHORTER_LIFETIMES_MS = [24 * HOUR_MS, HOUR_MS];

function asObserved(token: ApiToken): Observed<ApiToken> {
  return { id: token.id, name: token.token_name, organizationID: token.user_id, remote: token };
}

/** `dead` is for good. A token that is only `refused`, as a suspended user's is, may work again. */
export async function testToken(coder: CoderClient, token: string): Promise<ApiToken | "dead" | "refused"> {
  if (!/^[A-Za-z0-9]{10}-[A-Za-z0-9]{22}$/.test(token)) return "refused";
  const answer = await attempt(getToken(coder, token));
  if (!(answer instanceof CoderError)) return answer;
  if (answer.status !== 401 || answer.kind !== "forbidden") throw answer;
  return answer.message.includes("signed out") ? "dead" : "refused";
}

const list = async (coder: CoderClient, user: string | undefined) =>
  (await listTokens(coder, user)).map(asObserved);

export const operatorTokens: ExternalResource<ApiToken> = {
  owner: CONTROL_PLANE,
  noun: "operator token",
  reasons: {
    creating: "CreatingToken",
    nameInUse: "TokenNameInUse",
    coderFailed: "CoderUnavailable",
    deleting: "RevokingToken",
    nameAdvice: "Delete that token in Coder.",
    role: "owner",
  },
  markName: (name, mark) => `${name}-${mark}`,
  lifetimeMs: LIFETIME_MS,
  list,
  async survey(coder) {
    const { id } = await getOwnUser(coder);
    return { organizationID: id, listed: await list(coder, id) };
  },
  async seesAll(coder, user) {
    const { id, roles } = await getOwnUser(coder);
    return id === user || (roles ?? []).some(({ name }) => name === "owner");
  },
  delete: (coder, { id, organization }) => deleteToken(coder, id, organization),
  secret: {
    async identify(coder, value) {
      const token = await testToken(coder, value);
      return typeof token === "string" ? undefined : asObserved(token);
    },
  },
  readLedger: (parent) => loadLedger(parseStatus(parent)),
  // A response to a stale request must neither open a Coder that has no user, nor cut a pause between sign-ins short.
  fencedFields: ["claimed", "claimedDatabase", "signIn"],
};

async function createLongestToken(coder: CoderClient, name: string): Promise<string> {
  let answer = await attempt(createToken(coder, { name, lifetimeMs: LIFETIME_MS }));
  for (const lifetimeMs of SHORTER_LIFETIMES_MS) {
    if (answer instanceof CoderError && answer.detail === "rejected")
      answer = await attempt(createToken(coder, { name, lifetimeMs }));
  }
  if (answer instanceof CoderError) throw answer;
  return answer;
}

/** `working` is the token that the Secret holds. It is renewed after a third of its life, and at once if there is none. */
export function desiredToken(
  parent: KubeObject,
  place: Connection,
  working: ApiToken | undefined,
): DesiredResource {
  return {
    place,
    name: "coder-sync",
    marked: true,
    followsDeployment: true,
    secretRef: { name: nameOfTokenSecret(parent), key: TOKEN_KEY },
    rotateAfterMs: working ? (Math.min(working.lifetime_seconds * 1000, LIFETIME_MS) || LIFETIME_MS) / 3 : 0,
    create: async ({ name }) => ({ value: await createLongestToken(place.coder, name) }),
  };
}
