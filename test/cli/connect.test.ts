import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readCredential } from "../../src/access/credential.ts";
import { connect } from "../../src/cli/connect.ts";
import { parseManifests } from "../../src/cli/manifest-files.ts";
import { hooks } from "../../src/main.ts";

const URL = "https://coder.example.com";
const TOKEN = "AbCdEfGhIj-0123456789abcdefghijkl";

const run = (input, url = URL, options = {}) =>
  connect(hooks, url, Readable.from([Buffer.from(input)]), { name: "main", ...options });
const objectsIn = ({ output }) => parseManifests(output, "output").documents.map(({ manifest }) => manifest);

test.each([URL, `${URL}/`, "HTTPS://Coder.Example.com:443", `${URL}/coder`, "http://[::1]:3000"])(
  "the control plane for %s may use the Secret, and no other origin may",
  async (url) => {
    const [secret, plane] = objectsIn(await run(TOKEN, url));
    const { name } = plane.spec.external.tokenSecretRef;
    const use = (destination) =>
      readCredential(secret, { field: "", name, key: "token", destinations: [destination] }, []);
    expect(name).toBe(secret.metadata.name);
    expect(use(plane.spec.external.url)).toEqual({ value: TOKEN });
    expect(use("https://other.example.com").fault.reason).toBe("CredentialDestinationNotAllowed");
  },
);

test.each([`${TOKEN}\n`, `\uFEFF${TOKEN}\r\n`, `  ${TOKEN} \n\n`])("%j is the same token", async (input) => {
  expect(await run(input)).toEqual(await run(TOKEN));
});

test("the namespace is printed only on request, and a name that looks like a boolean stays text", async () => {
  const names = async (options) =>
    objectsIn(await run(TOKEN, URL, options)).map(({ kind, metadata }) => [
      kind,
      metadata.namespace,
      metadata.name,
    ]);
  expect(await names({})).toEqual([
    ["Secret", undefined, "main-token"],
    ["CoderControlPlane", undefined, "main"],
  ]);
  expect(await names({ name: "no", namespace: "123", createNamespace: true })).toEqual([
    ["Namespace", undefined, "123"],
    ["Secret", "123", "no-token"],
    ["CoderControlPlane", "123", "no"],
  ]);
});

test.each([
  ["is empty", "\n"],
  ["more than one word", `Here is your token:\n${TOKEN}`],
  ["quotation marks", `"${TOKEN}"`],
  ["UTF-16", Buffer.from(`\uFEFF${TOKEN}`, "utf16le")],
])("input is refused with %j, and not repeated", async (cause, input) => {
  const result = await run(input);
  expect(result).toEqual({ exitCode: 1, output: "", messages: [expect.stringContaining(cause)] });
  expect(result.messages[0]).not.toContain(TOKEN);
});

test("endless input is refused", async () => {
  const endless = new Readable({ read: () => void endless.push("x".repeat(1000)) });
  expect((await connect(hooks, URL, endless, { name: "main" })).messages[0]).toContain("is over 8192 bytes");
});

test.each([
  ["The URL must be", "coder.example.com", {}],
  ["The URL must be", "", {}],
  ["The URL must be", `https://user:${TOKEN}@coder.example.com`, {}],
  ["spec.external.url", `${URL}/?coder_session_token=${TOKEN}`, {}],
  ["--name must be", URL, { name: "My Coder" }],
  ["--namespace must be", URL, { namespace: "" }],
])("an argument is refused with %j, and not repeated", async (cause, url, options) => {
  const result = await run(TOKEN, url, options);
  expect(result).toEqual({ exitCode: 2, output: "", messages: [expect.stringContaining(cause)] });
  expect(result.messages[0]).not.toContain(TOKEN);
});
