// Makes one call with the product's client, and reduces the answer to what two Coders can have in common.
import { systemClock } from "../../src/coder/clock.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";

const transport = httpTransport();

export interface Exchange {
  /** Such as "GET /users/me". */
  request: string;
  /** Must be the same from both Coders. */
  answer: { status: number } & Record<string, unknown>;
  /** Each field of the body with its type, such as "[].id: string". */
  fields: string[];
}

function fieldsOf(value: unknown, path = ""): string[] {
  if (Array.isArray(value)) return [`${path}: list`, ...value.flatMap((each) => fieldsOf(each, `${path}[]`))];
  if (value === null || typeof value !== "object")
    return [`${path}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([name, each]) => fieldsOf(each, `${path}.${name}`));
}

/** Coder indents its JSON for some clients, so a document ends only at a brace in the first column or on one line. */
const documentsOf = (text: string) => text.split(/(?<=^\S.*\}|^\})\n/m).filter((each) => each.trim());

/** `call` gets a function from a token to a client. What it resolves to is compared too, so it must hold no ID or time. */
export async function exchange(url: string, call): Promise<Exchange> {
  let last;
  const recorder = async (request) => (last = { request, response: await transport(request) }).response;
  // A new gateway each time, so that no cache or circuit breaker answers in Coder's place.
  const client = (token?: string) =>
    new CoderGateway({ transport: recorder, clock: systemClock, random: () => 0.5 })
      .begin()
      .connect({ key: "contract", url, token });
  const result = await attempt(call(client));
  if (!last) throw new Error(`No request was answered: ${result}`);

  const { status, text, retryAfter } = last.response;
  const documents = documentsOf(text).map((each) => JSON.parse(each));
  const [body] = documents;
  return {
    request: `${last.request.method} ${new URL(last.request.url).pathname.replace("/api/v2", "")}`,
    answer: {
      status,
      message: body?.message,
      invalidFields: body?.validations?.map(({ field }) => field),
      documents: documents.length,
      hasRetryAfter: retryAfter !== undefined,
      result: result instanceof CoderError ? `${result.kind} (${result.detail}): ${result.message}` : result,
    },
    fields: [...new Set(fieldsOf(body))],
  };
}
