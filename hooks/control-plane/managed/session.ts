// Who we are to Coder while we manage our own tokens: a token that works, or else the owner, for this one call.
import type { CoderClient } from "../../../src/coder/client.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Token } from "../../../src/coder/types.ts";
import { reconciling, stalled, type Verdict } from "../../../src/kube/conditions.ts";
import { timestamp } from "../../../src/kube/objects.ts";
import { Unproven } from "../../../src/ledger/failure.ts";
import { parseStatus } from "../spec.ts";
import { ownerSecretName } from "./checks.ts";
import { connect, type Visit } from "./endpoint.ts";
import { checkOwnerSecretName, ownerLogin } from "./owner.ts";
import type { SignIn } from "./schema.ts";

const FIRST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 15 * 60_000;

export function tokenID(token: string): string {
  return token.slice(0, 10);
}

/** `dead` is for good. A token that is only `refused`, as a suspended user's is, may work again. */
export async function testToken(visit: Visit, token: string): Promise<Token | "dead" | "refused"> {
  if (!/^[A-Za-z0-9]{10}-[A-Za-z0-9]{22}$/.test(token)) return "refused";
  const answer = await attempt(connect(visit, token).getToken(tokenID(token)));
  if (!(answer instanceof CoderError)) return answer;
  if (answer.status !== 401 || answer.kind !== "forbidden") throw answer;
  return answer.message.includes("signed out") ? "dead" : "refused";
}

/**
 * Coder lists no login sessions, so one whose answer or logout is lost stays until it expires, held by nobody.
 * Each such loss, and each refusal, doubles the pause before the next sign-in.
 */
export class Session {
  readonly visit: Visit;
  /** For status. It ends once a token works. */
  signIn: SignIn | undefined;
  readonly #token: string | undefined;
  readonly #subject: string;
  #login: Promise<CoderClient> | undefined;

  constructor(visit: Visit, token: string | undefined) {
    this.visit = visit;
    this.#token = token;
    const login = JSON.stringify(ownerLogin(visit.request) ?? {});
    this.#subject = `${visit.deploymentID}/${visit.context.marks.hash(visit.request.parent.metadata.uid, login)}`;
    const { signIn } = parseStatus(visit.request.parent);
    this.signIn = !token && signIn?.subject === this.#subject ? signIn : undefined;
  }

  get pauseMs(): number | undefined {
    const leftMs = Date.parse(this.signIn?.retryAt ?? "") - this.visit.context.now;
    return leftMs > 0 ? leftMs : undefined;
  }

  /** Why Coder cannot be asked now. */
  get obstacle(): Verdict | undefined {
    if (this.#token) return undefined;
    const { request } = this.visit;
    const ownToken = "Name a Secret with an owner's token in spec.operatorAccess.tokenSecretRef";
    if (!ownerLogin(request))
      return (
        checkOwnerSecretName(request) ??
        stalled("OperatorTokenNeeded", `Coder has users, and no token here works. ${ownToken}.`)
      );
    if (this.pauseMs === undefined) return undefined;
    const secret = `Secret ${ownerSecretName(request.parent)}`;
    return this.signIn?.refused
      ? stalled(
          "SignInRefused",
          `No token here works, and Coder refuses the sign-in from ${secret}. ${ownToken}, or put an owner's email and password in that Secret. That sign-in needs CODER_DISABLE_PASSWORD_AUTH to be off.`,
        )
      : reconciling("SignInDelayed", "A sign-in to Coder did not end cleanly, so the next one waits.");
  }

  client(): Promise<CoderClient> {
    if (this.#token) return Promise.resolve(connect(this.visit, this.#token));
    return (this.#login ??= this.#logIn());
  }

  async close(): Promise<void> {
    const client = await this.#login?.catch(() => undefined);
    if (!client) return;
    const logOut = async () => {
      const failure = await attempt(client.logout());
      return !failure || failure.status === 401;
    };
    if (!(await logOut()) && !(await logOut())) this.#pause(false);
  }

  async #logIn(): Promise<CoderClient> {
    const login = ownerLogin(this.visit.request);
    const { obstacle } = this;
    if (obstacle || !login) throw new Unproven("NoAccess", obstacle?.message ?? "");
    const token = await attempt(connect(this.visit).login(login));
    if (!(token instanceof CoderError)) return connect(this.visit, token);
    const refused = token.kind === "forbidden" || token.detail === "rejected";
    if (refused || token.mayHaveLanded) this.#pause(refused);
    // Whatever became of the session, no token was touched.
    throw new Unproven(token.kind === "rate-limited" ? "RateLimited" : "CoderFailed", token.message);
  }

  #pause(refused: boolean): void {
    const failures = (this.signIn?.failures ?? 0) + 1;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS);
    const retryAt = timestamp(this.visit.context.clock.now() + pauseMs);
    this.signIn = { failures, retryAt, refused: refused || undefined, subject: this.#subject };
  }
}
