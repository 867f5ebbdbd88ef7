// The tokens that we make: each makes its successor, and the owner's password starts the chain again when it breaks.
// A token's name is unique for its user, so in a record the user's ID takes the place of an organization's.
import { TOKEN_KEY } from "../../../src/access/operator-token.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Connection } from "../../../src/controller/connections.ts";
import type { DesiredResource, ExternalResource } from "../../../src/controller/external.ts";
import type { Input, Owned } from "../../../src/controller/kind.ts";
import { loadLedger } from "../../../src/controller/stored-ledger.ts";
import { ready, reconciling, type Result } from "../../../src/kube/conditions.ts";
import { CONTROL_PLANE } from "../../../src/kube/kinds.ts";
import { isDeleting, type Manifest } from "../../../src/kube/objects.ts";
import { findSecret } from "../../../src/kube/protocol.ts";
import type { Progress } from "../../../src/ledger/draft.ts";
import type { Consumers, Observed } from "../../../src/ledger/input.ts";
import { renderSecret } from "../../../src/ledger/secret.ts";
import type { LedgerRecord } from "../../../src/ledger/states.ts";
import { type ApiToken, createToken, deleteToken, getOwnUser, getToken, listTokens } from "../api.ts";
import { parseStatus } from "../spec.ts";
import { blankTokenSecret, nameOfTokenSecret } from "../token-secret.ts";
import type { AccessPlan } from "./access.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import { Session } from "./session.ts";
import { bind, follow, storedTokens, type TokenOrigin, tokenSecrets } from "./token-secrets.ts";

const HOUR_MS = 3_600_000;
/** Coder's default cap for owners. */
const LIFETIME_MS = 168 * HOUR_MS;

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

/** Each lifetime that Coder refuses costs a request, so the search starts at that of the `earlier` token, if given. */
async function createLongestToken(coder: CoderClient, name: string, earlier?: LedgerRecord): Promise<string> {
  // The ledger has just listed the tokens, so this sends no request.
  const listed = earlier ? await listTokens(coder, earlier.organizationID) : [];
  const longestMs = (listed.find(({ id }) => id === earlier?.id)?.lifetime_seconds ?? Infinity) * 1000;
  for (const lifetimeMs of [LIFETIME_MS, 24 * HOUR_MS].filter((each) => each <= longestMs)) {
    const answer = await attempt(createToken(coder, { name, lifetimeMs }));
    if (!(answer instanceof CoderError)) return answer;
    if (answer.detail !== "rejected") throw answer;
  }
  return createToken(coder, { name, lifetimeMs: HOUR_MS });
}

/** `working` is the token that the Secret holds. It is renewed after a third of its life, and at once if there is none. */
function desiredToken({ parent, stored }: Input, place: Connection, working?: ApiToken): DesiredResource {
  // A call that must sign in has no time to try every lifetime on a slow Coder.
  const isHere = ({ state, deploymentID }: LedgerRecord) =>
    state === "applied" && deploymentID === place.deploymentID;
  const earlier = working ? undefined : stored.records.find(isHere);
  return {
    place,
    name: "coder-sync",
    marked: true,
    followsDeployment: true,
    secretRef: { name: nameOfTokenSecret(parent), key: TOKEN_KEY },
    rotateAfterMs: working ? (Math.min(working.lifetime_seconds * 1000, LIFETIME_MS) || LIFETIME_MS) / 3 : 0,
    create: async ({ name }) => ({ value: await createLongestToken(place.coder, name, earlier) }),
  };
}

export const USABLE = ready("OperatorAccessReady", "Dependents may use the token.");

/** Dependents read the token through caches, so the one before it stays valid for a while. */
const DEPENDENTS: Consumers = {
  graceSeconds: 60,
  stopped: false,
  rolloutUnderWay: false,
  rolledOutTo: () => true,
};

/** A token from that source which Coder accepts. Rejects if Coder cannot say. */
export async function workingToken(managed: ManagedCoder, source: TokenOrigin) {
  for (const value of storedTokens(managed, source)) {
    const details = await testToken(connect(managed), value);
    if (typeof details !== "string") return { value, details };
  }
  return undefined;
}

function renderSecrets({ input, endpoint, deploymentID }: ManagedCoder, progress: Progress): Manifest[] {
  const { parent, children } = input;
  const names = new Set([
    nameOfTokenSecret(parent),
    ...progress.ledger.records.flatMap((each) => each.secretRef?.name ?? []),
  ]);
  return [...names].flatMap((name) => {
    const observed = findSecret(children, parent, name);
    const manifest = renderSecret(blankTokenSecret(parent, name), observed, progress);
    if (!manifest) return [];
    const record = [progress.issued?.record, progress.published?.record].find(
      (each) => each?.secretRef?.name === name,
    );
    if (record) return bind(manifest, observed, endpoint, record.deploymentID ?? deploymentID);
    return observed ? follow(observed, endpoint, { manifest }) : manifest;
  });
}

function renewalResult({ outcome, result }: Owned, session: Session): Result {
  if (outcome.state === "current") return ready("TokenCurrent", "The token is renewed before it expires.");
  const deleting = "The token Secret is being deleted. A new token follows.";
  const fault = outcome.state === "failed" ? session.fault : undefined;
  return fault ?? result ?? reconciling("TokenSecretDeleting", deleting);
}

/** Rejects if Coder cannot say whether the token works. */
export async function planChain(managed: ManagedCoder): Promise<AccessPlan> {
  const { input } = managed;
  const working = await workingToken(managed, "made");
  const session = new Session(managed, working?.value);
  // In a namespace that is being deleted, a new token could not be stored.
  const secret = tokenSecrets(input).find(
    ({ metadata }) => metadata.name === nameOfTokenSecret(input.parent),
  );
  const isDoomed = secret && isDeleting(secret);
  const desired = isDoomed ? undefined : desiredToken(input, session.connection, working?.details);
  return {
    ownership: { ...session.ownership, consumers: DEPENDENTS, desired },
    signIn: () => session.signIn,
    access(owned) {
      const renewal = renewalResult(owned, session);
      const common = {
        secrets: renderSecrets(managed, owned),
        requeueAfterMs: [owned.result?.requeueAfterMs, session.pauseMs],
      };
      const secretName = owned.published?.record.secretRef?.name;
      if (!secretName || !working || owned.published?.value !== working.value)
        return { ...common, result: renewal, current: "none" };
      // A renewal that is under way, or failing, takes nothing from dependents.
      const expiryAdvice = "See the condition TokenRenewed for why it has no successor";
      return {
        ...common,
        result: USABLE,
        current: { token: working.value, secretName, expiryAdvice },
        renewal,
      };
    },
  };
}
