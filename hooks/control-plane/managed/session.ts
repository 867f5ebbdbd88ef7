// The credential with which we manage our own tokens: a token that works, or else the owner's sign-in for one sync.
import { CALL_MS, REQUEST_MS } from "../../../src/coder/budget.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Operation } from "../../../src/coder/operation.ts";
import { OUT_OF_TIME } from "../../../src/coder/outcome.ts";
import type { Connection } from "../../../src/controller/connections.ts";
import type { Ownership } from "../../../src/controller/kind.ts";
import { reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { timestamp } from "../../../src/kube/objects.ts";
import { Unproven } from "../../../src/ledger/failure.ts";
import type { Problem } from "../../../src/ledger/record.ts";
import { logIn, logOut } from "../api.ts";
import { ownerSecretName, parseStatus } from "../spec.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import { checkOwnerSecretName, ownerLogin } from "./owner.ts";
import type { SignIn } from "./schema.ts";

/** Longer than the client refuses a route that has hung, so that the next logout can be sent. */
const FIRST_PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 15 * 60_000;

const OTHER_DATABASE: Problem = {
  reason: "ControlPlaneChanged",
  message: "Coder now uses another database. The token expires there by itself",
};

/**
 * Coder lists no login sessions, so if the reply to a sign-in or a logout is lost, the session stays until it expires.
 * Each such loss, and each refusal, doubles the pause before the next sign-in.
 */
export class Session {
  /** The status field. It is cleared once a token works. */
  signIn: SignIn | undefined;
  readonly connection: Connection;
  readonly #managed: ManagedCoder;
  readonly #token: string | undefined;
  readonly #subject: string;
  #login: Promise<string> | undefined;

  constructor(managed: ManagedCoder, token: string | undefined) {
    const { input, endpoint, deploymentID } = managed;
    const { name, uid } = input.parent.metadata;
    this.#managed = managed;
    this.#token = token;
    this.#subject = `${deploymentID}/${input.context.marks.hash(uid, JSON.stringify(ownerLogin(input) ?? {}))}`;
    const { signIn } = parseStatus(input.parent);
    this.signIn = !token && signIn?.subject === this.#subject ? signIn : undefined;
    this.connection = {
      coder: this.#client((coder) => coder),
      controlPlaneRefName: name,
      controlPlaneUID: uid,
      coderURL: endpoint.url,
      deploymentID,
      // Whatever its scheme and port were, the record was made at our own Service.
      alsoServes: () => true,
    };
  }

  get ownership(): Ownership {
    return {
      connectionFor: ({ deploymentID }) =>
        deploymentID === this.#managed.deploymentID ? this.connection : OTHER_DATABASE,
      close: () => this.#logOut(),
    };
  }

  get pauseMs(): number | undefined {
    const leftMs = Date.parse(this.signIn?.retryAt ?? "") - this.#managed.input.context.now;
    return leftMs > 0 ? leftMs : undefined;
  }

  /** Why Coder cannot be asked now. */
  get fault(): Result | undefined {
    if (this.#token) return undefined;
    const { input } = this.#managed;
    const ownToken = "Name a Secret with an owner's token in spec.operatorAccess.tokenSecretRef";
    if (!ownerLogin(input))
      return (
        checkOwnerSecretName(input) ??
        stalled("OperatorTokenNeeded", `Coder has users, and no token here works. ${ownToken}.`)
      );
    if (this.pauseMs === undefined) return undefined;
    if (!this.signIn?.refused)
      return reconciling("SignInDelayed", "A sign-in to Coder did not end cleanly, so the next one waits.");
    return stalled(
      "SignInRefused",
      `No token here works, and Coder refuses the sign-in from Secret ${ownerSecretName(input.parent)}. ${ownToken}, ` +
        "or put an owner's email and password in that Secret. That sign-in needs CODER_DISABLE_PASSWORD_AUTH to be off.",
    );
  }

  /** A client that signs in at the first call that needs it. */
  #client(wrap: (coder: CoderClient) => CoderClient): CoderClient {
    const clientFor = async ({ credential }: Operation<unknown>) => {
      this.#leaveTimeToLogOut();
      const token = credential ? undefined : (this.#token ?? (await (this.#login ??= this.#logIn())));
      this.#leaveTimeToLogOut();
      return wrap(connect(this.#managed, token));
    };
    return {
      read: async (operation) => (await clientFor(operation)).read(operation),
      write: async (operation) => (await clientFor(operation)).write(operation),
      withoutQuotes: () => this.#client((coder) => coder.withoutQuotes()),
    };
  }

  /** Without a token, a request is sent only if the logout still fits into the hook call after it. */
  #leaveTimeToLogOut(): void {
    const { clock, now } = this.#managed.input.context;
    if (!this.#token && clock.now() + 2 * REQUEST_MS > now + CALL_MS) throw new CoderError(OUT_OF_TIME);
  }

  async #logIn(): Promise<string> {
    const login = ownerLogin(this.#managed.input);
    const { fault } = this;
    if (fault || !login) throw new Unproven("NoAccess", fault?.message ?? "");
    const token = await attempt(logIn(connect(this.#managed), login));
    if (!(token instanceof CoderError)) return token;
    const refused = token.kind === "forbidden" || token.detail === "rejected";
    if (refused || token.mayHaveLanded) this.#pause(refused);
    // The ledger must not take this for a write of its own that may have landed.
    throw new Unproven(token.kind === "rate-limited" ? "RateLimited" : "CoderFailed", token.message);
  }

  async #logOut(): Promise<void> {
    const token = await this.#login?.catch(() => undefined);
    if (!token) return;
    const ends = async () => {
      const failure = await attempt(logOut(connect(this.#managed, token)));
      return !failure || failure.status === 401;
    };
    if (!(await ends()) && !(await ends())) this.#pause(false);
  }

  #pause(refused: boolean): void {
    const failures = (this.signIn?.failures ?? 0) + 1;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS);
    const retryAt = timestamp(this.#managed.input.context.clock.now() + pauseMs);
    this.signIn = { failures, retryAt, refused: refused || undefined, subject: this.#subject };
  }
}
