import { Agent, request } from "undici";
import type { HookCall, HookCaller } from "./webhook.ts";

export interface HttpCallerOptions {
  /** Where to connect in place of the URL's own origin, which only a cluster can resolve. Asked for each call. */
  route?: (call: HookCall) => string;
}

/** Calls hooks over HTTP(S). A routed call still checks the certificate against the URL's own host name. */
export function httpCaller({ route }: HttpCallerOptions = {}): HookCaller & { close(): Promise<void> } {
  const agents = new Map<string | undefined, Agent>();

  const caller: HookCaller = async (call) => {
    const { url, path, token, caBundle } = call;
    if (!agents.has(caBundle)) agents.set(caBundle, new Agent({ connect: { ca: caBundle } }));
    const hungUp = new AbortController();
    call.onHangUp = () => hungUp.abort();
    const { statusCode, headers, body } = await request(route ? new URL(path, route(call)) : url, {
      method: "POST",
      dispatcher: agents.get(caBundle),
      signal: hungUp.signal,
      headers: {
        host: new URL(url).host,
        "content-type": "application/json",
        ...(token !== undefined && { authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(call.body),
    });
    return {
      status: statusCode,
      retryAfter: headers["retry-after"]?.toString(),
      body: statusCode === 200 ? await body.json() : await body.text(),
    };
  };

  const close = async () => void (await Promise.all([...agents.values()].map((agent) => agent.destroy())));
  return Object.assign(caller, { close });
}
