// The failed calls to Coder that need a person. They stall an object under the same reason in every kind.
import { PERMANENT } from "../coder/causes.ts";
import { type Result, stalled } from "../kube/conditions.ts";

const ADVICE: Record<keyof typeof PERMANENT, Result> = {
  addressNotAllowed: stalled(
    "AddressNotAllowed",
    "Correct the URL. If Coder really runs there, ask the cluster's admin to list its origin in ALLOWED_CODER_ORIGINS.",
  ),
  originNotAllowed: stalled(
    "OriginNotAllowed",
    "Ask the cluster's admin to add it to ALLOWED_CODER_ORIGINS.",
  ),
  notTLS: stalled("PortNotHTTPS", "Give the port on which Coder serves HTTPS."),
  noRoute: stalled("NotSupported", "Upgrade Coder, and use its stock image rather than an AGPL-only build."),
  tokenLifetimeCap: stalled(
    "TokenLifetimeCapped",
    "Raise Coder's CODER_MAX_ADMIN_TOKEN_LIFETIME to 1h or more, or name a token in spec.operatorAccess.tokenSecretRef.",
  ),
  userOIDC: stalled(
    "Forbidden",
    "Have an owner choose another auth type in Coder, or give the control plane a token with the role owner.",
  ),
  noProvider: stalled("ProviderNotReady", "See the conditions of that CoderAIProvider."),
};

/** The reason and the advice for a failure with this message. Undefined if a retry may mend it. */
export function adviceFor(message: string): Result | undefined {
  const causes = Object.keys(ADVICE) as (keyof typeof ADVICE)[];
  const cause = causes.find((each) => message.startsWith(PERMANENT[each]));
  return cause && ADVICE[cause];
}

export function permanentFailure(message: string): Result | undefined {
  const advice = adviceFor(message);
  return advice && { ...advice, message: `${message.replace(/\.$/, "")}. ${advice.message}` };
}
