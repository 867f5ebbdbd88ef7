import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { logIn } from "../../hooks/control-plane/api.ts";
import { createKey, deleteKey, listKeys, lookupKey } from "../../hooks/provisioner/api.ts";
import { deleteProxy, proxyTokenWorks } from "../../hooks/workspace-proxy/api.ts";
import { buildInfo, can } from "../../src/coder/api.ts";
import { attempt } from "../../src/coder/errors.ts";
import { MAX_ANSWER_BYTES } from "../../src/coder/http-transport.ts";
import { scriptedServer, TOKEN } from "./scripted-server.ts";
import { failure, messageOf, URL_OF_CODER } from "./world.ts";

const NOT_FOUND = '{"message":"Resource not found or you do not have access to this resource"}';
const said = (message) => JSON.stringify({ message });

const { coder, reply, received } = scriptedServer();

describe("what an answer to a write proves", () => {
  test.each([
    ["Coder's 404", 404, NOT_FOUND, "absent", "answered", false],
    [
      "the two-document 404",
      404,
      `${NOT_FOUND}\n${said("Organization not found.")}\n`,
      "absent",
      "answered",
      false,
    ],
    ["an indented 404", 404, JSON.stringify(JSON.parse(NOT_FOUND), null, 2), "absent", "answered", false],
    ["an unknown route", 404, said("Route not found."), "unknown", "no-route", false],
    ["an unknown version to promote", 404, said("Template version not found."), "unknown", "answered", false],
    [
      "an unknown first version",
      404,
      said('Template version "0b5c0ea1-7f3c-4d0e-9a51-6c2f8e4d7b19" does not exist.'),
      "unknown",
      "answered",
      false,
    ],
    ["a version's unknown template", 404, said("Template does not exist."), "unknown", "answered", false],
    ["a gateway's JSON 404", 404, said("no Route matched"), "unknown", "not-coder", true],
    ["an HTML 404", 404, "<html>404</html>", "unknown", "not-coder", true],
    ["an empty 404", 404, "", "unknown", "not-coder", true],
    ["the not-found text under another status", 500, NOT_FOUND, "unknown", "answered", true],
    ["a validation error", 400, said("Name is required"), "unknown", "rejected", false],
    ["a dead token", 401, said("You are signed out"), "forbidden", "answered", false],
    ["a missing permission", 403, said("Forbidden."), "forbidden", "answered", false],
    ["a firewall's 403", 403, "<html>Blocked</html>", "unknown", "not-coder", true],
    [
      "a licence gate",
      403,
      said("Workspace Proxy is a Premium feature. Contact sales!"),
      "unlicensed",
      "answered",
      false,
    ],
    ["a gateway's timeout", 408, said("Request timeout"), "unknown", "not-coder", true],
    ["a taken name", 409, said("already exists"), "conflict", "answered", false],
    ["Coder's rate limit", 429, said("You've been rate limited"), "rate-limited", "answered", false],
    ["an ingress's rate limit", 429, "slow down", "rate-limited", "not-coder", true],
    ["a bad gateway", 502, "<html>502</html>", "unknown", "not-coder", true],
    ["a sign-in page", 200, "<html>Sign in</html>", "unknown", "not-coder", true],
    ["a success of the wrong shape", 201, '{"key":7}', "unknown", "not-coder", true],
    ["a success without the secret", 201, '{"key":""}', "unknown", "not-coder", true],
    ["a success cut short", 201, '{"key":"abc', "unknown", "not-coder", true],
  ])("%s", async (_name, status, body, kind, detail, mayHaveLanded) => {
    reply(status, body);
    expect(await failure(createKey(coder(), "o", { name: "k" }))).toMatchObject({
      kind,
      detail,
      status,
      mayHaveLanded,
    });
  });

  test.each([
    ["deleteKey", (client) => deleteKey(client, "o", "k")],
    ["deleteProxy", (client) => deleteProxy(client, "p")],
  ])("%s does not take any 200 for a confirmation", async (_name, remove) => {
    reply(200, said("ok"));
    expect(await failure(remove(coder()))).toMatchObject({ detail: "not-coder", mayHaveLanded: true });
  });

  test("a redirect is not followed", async () => {
    reply(307, "", { Location: "/elsewhere" });
    reply(200, "[]");
    expect(await failure(listKeys(coder(), "o"))).toMatchObject({ detail: "not-coder", status: 307 });
    expect(received).toHaveLength(1);
  });

  test("a foreign 401 does not say that a secret is dead", async () => {
    reply(401, said("Unauthorized"));
    reply(401, said("Unauthorized"));
    expect((await failure(lookupKey(coder(), "k".repeat(43)))).kind).toBe("forbidden");
    expect((await failure(proxyTokenWorks(coder(), "id:secret"))).kind).toBe("forbidden");
  });

  test("a permission check that is not answered in full is refused", async () => {
    reply(200, '{"other":true}');
    const checks = { keys: { action: "read", resourceType: "provisioner_daemon" } } as const;
    expect((await failure(can(coder(), checks))).detail).toBe("not-coder");
  });
});

describe("the size of an answer", () => {
  const listOf = (bytes) => `[${" ".repeat(bytes - 2)}]`;

  test("is allowed up to the limit and no further", async () => {
    reply(200, listOf(MAX_ANSWER_BYTES));
    reply(200, listOf(MAX_ANSWER_BYTES + 1));
    expect(await listKeys(coder(), "o")).toEqual([]);
    expect((await failure(listKeys(coder(), "o"))).detail).toBe("too-large");
  });
});

describe("an error's message", () => {
  const secret = 'p@ss/w+rd ?>>>"<é~?!';

  test.each([
    ["raw", secret],
    ["in base64", Buffer.from(secret).toString("base64")],
    ["in base64 without padding", Buffer.from(secret).toString("base64").replaceAll("=", "")],
    ["in URL base64", Buffer.from(secret).toString("base64url")],
    ["escaped for a query", "p%40ss%2Fw%2Brd+%3F%3E%3E%3E%22%3C%C3%A9~%3F%21"],
    ["escaped for a path", "p@ss%2Fw+rd%20%3F%3E%3E%3E%22%3C%C3%A9~%3F%21"],
    ["escaped for JSON", 'p@ss/w+rd ?>>>\\"<é~?!'],
    ["escaped for JSON by Go", 'p@ss/w+rd ?\\u003e\\u003e\\u003e\\"\\u003cé~?!'],
  ])("hides a secret that is echoed %s", async (_name, echoed) => {
    reply(400, said(`bad ${echoed} here`));
    reply(400, said(`bad ${echoed} here`));
    const expected = "Coder answered 400: bad [REDACTED] here";
    expect(await messageOf(logIn(coder(), { email: "a@b.test", password: secret }))).toBe(expected);
    expect(await messageOf(createKey(coder({ redact: [secret] }), "o", { name: "k" }))).toBe(expected);
  });

  test.each([
    ["padded", "Pj4-Pw==", [">>>?"]],
    ["trimmed", "abcdef", ["abcdef\n"]],
    ["overlapping another", "abcdefgh", ["abcde", "defgh"]],
    ["that is part of the marker", "RED", ["RED"]],
  ])("leaves nothing of a secret %s", async (_name, echoed, redact) => {
    reply(500, said(echoed));
    expect(await messageOf(listKeys(coder({ redact }), "o"))).toBe("Coder answered 500: [REDACTED]");
  });

  test("hides the token before it is cut, and keeps no detail anywhere", async () => {
    const more = { detail: "private", validations: [{ field: "f", detail: "private" }] };
    reply(500, JSON.stringify({ message: `${"x".repeat(225)} ${TOKEN}`, ...more }));
    const error = await failure(listKeys(coder(), "o"));
    expect(error.message).toMatch(/x \[REDACTED\]$/);
    expect(inspect(error)).not.toMatch(/private|abcdefghij/);
  });

  test("is one line of at most 256 bytes, cut between characters", async () => {
    reply(500, said(`a\r\n\u001b\u202eb${"€".repeat(200)}`));
    expect(await messageOf(listKeys(coder(), "o"))).toBe(`Coder answered 500: a b${"€".repeat(77)}`);
  });

  test("does not change with a foreign page's request ID", async () => {
    for (const id of [1, 2]) reply(502, `<html>Request ${id}</html>`);
    expect(await messageOf(listKeys(coder(), "o"))).toBe(await messageOf(listKeys(coder(), "o")));
  });
});

describe("a request", () => {
  const KEYS = "/api/v2/organizations/o/provisionerkeys";
  const checks = { keys: { action: "read", resourceType: "provisioner_daemon" } } as const;

  test.each([
    [`POST ${KEYS}`, (client) => createKey(client, "o", { name: "k" })],
    [`GET ${KEYS}`, (client) => listKeys(client, "o")],
    ["POST /api/v2/authcheck", (client) => can(client, checks)],
  ])("is sent as %s", async (route, call) => {
    reply(404, NOT_FOUND);
    await failure(call(coder()));
    expect(received.map(({ method, url }) => `${method} ${url}`)).toEqual([route]);
  });

  test("keeps the URL's prefix, escapes each segment and sends only the session token", async () => {
    reply(204);
    await deleteKey(coder({ url: `${URL_OF_CODER}/coder/` }), "o", "a/b?c#$&");
    const [{ method, url, headers }] = received;
    expect(`${method} ${url}`).toBe(
      "DELETE /coder/api/v2/organizations/o/provisionerkeys/a%2Fb%3Fc%23%24%26",
    );
    expect(Object.entries(headers).filter(([name]) => name.includes("coder"))).toEqual([
      ["coder-session-token", TOKEN],
    ]);
  });

  test.each([
    [{}, "coder-sync"],
    [{ "User-Agent": "platform", "Accept-Encoding": "gzip" }, "platform"],
  ])(
    "with the gateway headers %j names one user agent, and asks for no compression",
    async (headers, agent) => {
      reply(200, "[]");
      await listKeys(coder({ headers }), "o");
      expect(received[0].headersDistinct).toMatchObject({
        "user-agent": [agent],
        "accept-encoding": ["identity"],
      });
    },
  );

  test.each(["", ".", "..", "\ud800"])("is not sent with the segment %j", async (name) => {
    expect(await failure(deleteKey(coder(), "o", name))).toMatchObject({
      detail: "rejected",
      mayHaveLanded: false,
    });
    expect(received).toEqual([]);
  });

  test.each(["hunter2\n", "hunter2\r\nX: y", "hunter2€", " hunter2", ""])(
    "is not sent with the token %j",
    async (token) => {
      const error = await failure(deleteKey(coder({ token }), "o", "k"));
      expect(error).toMatchObject({ kind: "forbidden", status: undefined, mayHaveLanded: false });
      expect(inspect(error)).not.toContain("hunter2");
    },
  );

  test.each(["coder.test", "ftp://coder.test", "https://me:hunter2@coder.test", "https://coder.test/?a=b"])(
    "is not sent to %s",
    async (url) => {
      expect(await messageOf(buildInfo(coder({ url })))).toBe(
        "Coder's URL must be an http or https URL without credentials or a query",
      );
    },
  );

  test("goes only to an allowed origin", async () => {
    reply(200, "[]");
    const options = { allowedOrigins: ["https://CODER.test:443/"] };
    for (const url of ["http://coder.test", "https://coder.test:8443", "https://coder.test.other.test"]) {
      expect((await failure(listKeys(coder({ url }, options), "o"))).detail).toBe("origin-not-allowed");
    }
    expect((await failure(listKeys(coder({}, { allowedOrigins: [] }), "o"))).detail).toBe(
      "origin-not-allowed",
    );
    expect(await listKeys(coder({}, options), "o")).toEqual([]);
  });
});

test("attempt returns a CoderError and lets a bug through", async () => {
  reply(404, NOT_FOUND);
  expect(await attempt(listKeys(coder(), "o"))).toMatchObject({ kind: "absent" });
  await expect(attempt(Promise.reject(new TypeError("bug")))).rejects.toThrow(TypeError);
});
