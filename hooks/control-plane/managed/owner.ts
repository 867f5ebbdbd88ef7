// The first user of a new Coder, and the Secret with its password.
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Input } from "../../../src/controller/kind.ts";
import { ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { isDeleting, type Manifest, type Secret, secretText } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { awaitsScrub, restate } from "../../../src/kube/restate.ts";
import { CACHE_LAG_MS } from "../../../src/ledger/record.ts";
import { secretManifest } from "../../../src/workload/render.ts";
import { allowsPasswords, createFirstUser, hasFirstUser, type Login } from "../api.ts";
import { outlives, outlivingLabels } from "../outliving.ts";
import { judgeReach } from "../probe.ts";
import { identityOf, ownerSecretName } from "../spec.ts";
import { checkOwnSecretName } from "../token-secret.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";

const USERNAME = "coder-sync";
const EMAIL = "owner@coder-sync.invalid";

const PASSWORDS_DISABLED = stalled(
  "PasswordAuthDisabled",
  "CODER_DISABLE_PASSWORD_AUTH is on, so the first owner could never sign in, and none is made. " +
    "Turn it off for the first start, and on again once this control plane is Ready.",
);

export interface FirstUser {
  /** Undefined if Coder did not say. */
  exists: boolean | undefined;
  result: Result;
  /** The Secret, when it gets a password. */
  secret?: Manifest;
}

export function findOwnerSecret({ parent, children, related }: SyncRequest): Secret | undefined {
  const name = ownerSecretName(parent);
  const kept = findSecret(related, parent, name);
  return findSecret(children, parent, name) ?? (kept && outlives(kept, parent) ? kept : undefined);
}

/**
 * The Secret may be the only way into that Coder, so it stays in every mode. With `outlive` it is kept even after the
 * control plane, along with the volume that holds Coder's data. `stored` is the Secret when it gets a password.
 */
export function keepOwnerSecret(input: SyncRequest, stored?: Manifest, outlive = false): Manifest[] {
  const { parent, children } = input;
  const child = findSecret(children, parent, ownerSecretName(parent));
  if (stored || !child) return stored ? [stored] : [];
  const secret = restate(child);
  // It stays a child until a sync has taken the password out of Metacontroller's annotation.
  if (!outlive || awaitsScrub(child)) return [secret];
  return [{ ...secret, metadata: { ...secret.metadata, labels: outlivingLabels(parent) } }];
}

export function ownerLogin(input: SyncRequest): Login | undefined {
  const secret = findOwnerSecret(input);
  const password = secretText(secret, "password");
  return password ? { email: secretText(secret, "email") ?? EMAIL, password } : undefined;
}

/** Someone else may have come first. A token on record for this database shows that the password has worked there. */
function howToSignIn({ input, deploymentID }: ManagedCoder, justCreated = false): Result {
  if (!ownerLogin(input)) return ready("UsersExist", "Coder has users.");
  const { parent } = input;
  const template = '{{.data.email | base64decode}} {{.data.password | base64decode}}{{"\\n"}}';
  const command = `kubectl -n ${parent.metadata.namespace} get secret ${ownerSecretName(parent)} -o go-template='${template}'`;
  return justCreated || input.stored.records.some((each) => each.deploymentID === deploymentID)
    ? ready("OwnerCreated", `Sign in to Coder with the e-mail address and password from: ${command}`)
    : ready("UsersExist", `Coder has users. If the first was made here, its sign-in is shown by: ${command}`);
}

export function checkOwnerSecretName(input: SyncRequest): Result | undefined {
  const field = "metadata.name, or delete that Secret";
  return checkOwnSecretName(input, ownerSecretName(input.parent), field, "OwnerSecretNotOwned");
}

function storePassword(input: Input): FirstUser {
  const { parent, context } = input;
  const name = ownerSecretName(parent);
  const emptied = findOwnerSecret(input) && !findSecret(input.children, parent, name);
  const taken = emptied
    ? stalled("OwnerRejected", `Secret ${name} has no password. Delete it, and a new one is made.`)
    : checkOwnerSecretName(input);
  if (taken) return { exists: false, result: taken };
  const password = context.randomBytes(24).toString("base64url");
  const stringData = { username: USERNAME, email: EMAIL, password };
  return {
    exists: false,
    result: reconciling("CreatingOwner", `Storing the owner's password in Secret ${name}.`),
    secret: { ...secretManifest(identityOf(parent, name)), stringData },
  };
}

/** A Secret from an earlier control plane may have been deleted with it, and be in view only because a cache lags. */
function mayBeGone({ metadata }: Secret, { parent, context }: Input): boolean {
  const madeAt = Date.parse(parent.metadata.creationTimestamp ?? "");
  return Date.parse(metadata.creationTimestamp ?? "") < madeAt && context.now - madeAt < CACHE_LAG_MS;
}

async function createOwner(managed: ManagedCoder): Promise<FirstUser> {
  const { input, endpoint } = managed;
  const secret = findOwnerSecret(input);
  if (secret && isDeleting(secret))
    return { exists: false, result: reconciling("CreatingOwner", "The owner's Secret is being deleted.") };
  if (secret && mayBeGone(secret, input))
    return {
      exists: false,
      result: reconciling("CreatingOwner", "Making sure that the owner's Secret still exists."),
    };
  // The password is used only once a request shows it stored, so a lost write of the Secret cannot lock us out.
  const login = ownerLogin(input);
  if (!login) return storePassword(input);

  // Coder would create the owner and then refuse the sign-in, and nobody could ever get a token.
  const allowed = await attempt(allowsPasswords(connect(managed)));
  if (allowed instanceof CoderError) return { exists: false, result: judgeReach(endpoint.apiURL, allowed) };
  if (!allowed) return { exists: false, result: PASSWORDS_DISABLED };

  const username = secretText(secret, "username") ?? USERNAME;
  const made = await attempt(createFirstUser(connect(managed), { ...login, username }));
  if (!(made instanceof CoderError)) {
    const message = `created the first user (ID ${made.user_id}) at ${endpoint.url}`;
    input.context.record({ type: "created", message });
  } else if (made.detail === "rejected") {
    const advice = `Correct or delete Secret ${ownerSecretName(input.parent)}.`;
    return { exists: false, result: stalled("OwnerRejected", `${made.message}. ${advice}`) };
  } else if (made.kind !== "conflict") return { exists: false, result: judgeReach(endpoint.apiURL, made) };
  return { exists: true, result: howToSignIn(managed, !(made instanceof CoderError)) };
}

export async function ensureFirstUser(managed: ManagedCoder, mayCreate: boolean): Promise<FirstUser> {
  const exists = await attempt(hasFirstUser(connect(managed)));
  if (exists instanceof CoderError)
    return { exists: undefined, result: judgeReach(managed.endpoint.apiURL, exists) };
  if (exists) return { exists, result: howToSignIn(managed) };
  if (mayCreate) return createOwner(managed);
  const { namespace, name } = managed.input.parent.metadata;
  const forward = `kubectl -n ${namespace} port-forward service/${name} 3000:http`;
  const message = `Coder has no user, and operator access is disabled. Run ${forward}, and create one at http://localhost:3000.`;
  return { exists, result: stalled("FirstUserNeeded", message) };
}
