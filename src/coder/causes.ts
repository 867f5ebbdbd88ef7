// Says in our own words why a call failed. None of these texts holds anything that the server chose.

/** Failures that no retry mends. A record stores only a failure's message, so each is known by how that begins. */
export const PERMANENT = {
  addressNotAllowed: "Coder's URL leads to a link-local or cloud metadata address",
  originNotAllowed: "The origin of Coder's URL is not among those that this service may call",
  notTLS: "Coder's URL begins with https, but its port does not speak TLS",
  noRoute: "This Coder lacks the API route",
  tokenLifetimeCap: "Coder caps the lifetime of tokens below the one that was asked for",
  userOIDC: "Coder lets only an owner change an MCP server config whose auth type is user_oidc",
  noProvider: "Coder has no enabled AI provider with the ID that the model's CoderAIProvider last reported",
} as const;

/** Coder's error body. Only `message` is ever quoted: the other fields echo what was sent. */
export interface ErrorBody {
  message: string;
  detail?: unknown;
  validations?: unknown;
}

const KNOWN_CAUSES = [
  { status: 400, in: "detail", begins: "lifetime must be less than", words: PERMANENT.tokenLifetimeCap },
  {
    status: 401,
    in: "detail",
    begins: "API key expired",
    words: "Coder answered 401, as the token has expired",
  },
  { status: 403, in: "message", begins: "Managing user_oidc", words: PERMANENT.userOIDC },
  { status: 412, in: "message", begins: "AI provider", words: PERMANENT.noProvider },
] as const;

/** The fields of the request that Coder objects to. The names are taken from the request, not from the answer. */
function rejectedFields({ validations }: ErrorBody, request: unknown): string[] {
  if (!Array.isArray(validations)) return [];
  const named = validations.map(
    (each) => /^\w+/.exec(typeof each?.field === "string" ? each.field : "")?.[0],
  );
  return Object.keys(request ?? {}).filter((field) => named.includes(field));
}

export function describeAnswer(status: number, body: ErrorBody, request: unknown): string {
  const known = KNOWN_CAUSES.find((cause) => {
    const text = body[cause.in];
    return cause.status === status && typeof text === "string" && text.startsWith(cause.begins);
  });
  if (known) return known.words;
  const fields = status === 400 ? rejectedFields(body, request) : [];
  return `Coder answered ${status}${fields.length > 0 ? ` about ${fields.join(", ")}` : ""}`;
}
