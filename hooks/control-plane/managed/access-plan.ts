import type { Owned, Ownership } from "../../../src/controller/kind.ts";
import { ready, type Result } from "../../../src/kube/conditions.ts";
import type { Manifest } from "../../../src/kube/objects.ts";
import type { SignIn } from "./schema.ts";

export interface OperatorAccess {
  result: Result;
  /** The token that dependents get. `none` takes access away, and without this it stays as it is. */
  current?: { token: string; secretName: string; expiryAdvice: string } | "none" | undefined;
  /** Without this, the token Secrets stay as they are. */
  secrets?: Manifest[];
  /** How the renewal of a token that we made stands. */
  renewal?: Result;
  requeueAfterMs?: (number | undefined)[];
}

/** What the ledger is to do about the tokens that we make, and what access follows from that. */
export interface AccessPlan {
  ownership?: Ownership;
  /** The status field, once the ledger has run. Without this, it stays as it is. */
  signIn?(): SignIn | undefined;
  access(owned: Owned): OperatorAccess;
}

export const USABLE = ready("OperatorAccessReady", "Dependents may use the token.");
