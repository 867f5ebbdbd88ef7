import { once } from "node:events";
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { MARK_KEY, parent, running, scratch, TOKEN } from "./support.ts";

const soon = (check) => vi.waitFor(check, 5000);
const statusFor = async (server, token) => (await server.sync({ parent }, { token })).status;
const errors = (server) => server.logs.filter((line) => line.level === "error");

describe("hook tokens", () => {
  test("are read past a byte order mark, CRLF, padding and blank lines", async () => {
    const server = await running({
      env: { HOOK_TOKEN_FILE: scratch()("t", "\uFEFFone\r\n\r\n \ttwo \r\n") },
    });
    const statuses = await Promise.all(["one", "two", "on", " "].map((token) => statusFor(server, token)));
    expect(statuses).toEqual([200, 200, 401, 401]);
  });

  test("follow the symlink swap by which Kubernetes updates a Secret volume", async () => {
    const write = scratch();
    const at = (name) => join(write.folder, name);
    const publish = (token) => {
      mkdirSync(at(`..${token}`));
      write(`..${token}/tokens`, token);
      symlinkSync(`..${token}`, at("..data_tmp"));
      renameSync(at("..data_tmp"), at("..data"));
    };
    publish("old");
    symlinkSync("..data/tokens", at("tokens"));
    const server = await running({ env: { HOOK_TOKEN_FILE: at("tokens") } });
    publish("new");
    await soon(async () => expect(await statusFor(server, "new")).toBe(200));
    expect(await statusFor(server, "old")).toBe(401);
  });

  test.each([
    ["emptied", (path) => writeFileSync(path, " \n")],
    ["removed", (path) => rmSync(path)],
  ])("outlive a file that is %s, which is logged and shown until it is back", async (_, spoil) => {
    const server = await running();
    const usable = (value) => `coder_sync_file_usable{setting="HOOK_TOKEN_FILE"} ${value}`;
    spoil(server.env.HOOK_TOKEN_FILE);
    await soon(async () => expect(await server.metrics()).toContain(usable(0)));
    expect(await statusFor(server, TOKEN)).toBe(200);
    writeFileSync(server.env.HOOK_TOKEN_FILE, TOKEN);
    await soon(async () => expect(await server.metrics()).toContain(usable(1)));
    expect(errors(server)[0]).toMatchObject({ setting: "HOOK_TOKEN_FILE" });
  });
});

test("a new first mark key makes the new marks, and the old one still knows its own", async () => {
  const old = new Marks([MARK_KEY]);
  const next = "n".repeat(32);
  const sync = (_, { marks }) => ({ status: [marks.fingerprint, marks.mark(old.fingerprint, "uid", 1)] });
  const server = await running({ sync });
  writeFileSync(server.env.MARK_KEY_FILE, `${next}\n${MARK_KEY}\n`);
  const status = [new Marks([next]).fingerprint, old.mark(old.fingerprint, "uid", 1)];
  await soon(async () => expect(await (await server.sync()).json()).toEqual({ status }));
});

test.each([
  ["HOOK_TOKEN_FILE", "\n", "the file holds no token"],
  ["HOOK_TOKEN_FILE", Buffer.from("secret", "utf16le"), "the token on line 1 is not printable ASCII"],
  ["MARK_KEY_FILE", `${MARK_KEY}\n\n${"secret".padEnd(31, "!")}`, "the key on line 3 is shorter than 32"],
  ["MARK_KEY_FILE", undefined, "no such file"],
])("a start with an unusable %s is refused, without quoting it (%#)", async (name, contents, cause) => {
  const write = scratch();
  const path = contents === undefined ? join(write.folder, "absent") : write("file", contents);
  const { message } = await running({ env: { [name]: path } }).catch((error) => error);
  for (const part of [name, path, cause, "openssl rand"]) expect(message).toContain(part);
  expect(message).not.toContain("secret");
});

describe("hook TLS", () => {
  const files = (write, { cert, key }) => ({
    TLS_CERT_FILE: write("c", cert),
    TLS_KEY_FILE: write("k", key),
  });
  async function health({ url }, { ca }) {
    const [response] = await once(get(`${url}/healthz`, { ca, agent: false }), "response");
    return response.resume().statusCode;
  }

  test("keeps its certificate while a renewal is half written, then serves the new one", async () => {
    const [first, second, write] = [await testCertificate(), await testCertificate(), scratch()];
    const server = await running({ env: { ...files(write, first), METRICS_PORT: "0" } });
    write("c", second.cert);
    await soon(async () => expect(await server.metrics()).toContain('{setting="TLS_CERT_FILE"} 0'));
    expect(await health(server, first)).toBe(200);
    write("k", second.key);
    await soon(async () => expect(await health(server, second)).toBe(200));
  });

  test.each(["", "not PEM"])("is refused at the start with a certificate file of %j", async (cert) => {
    const env = files(scratch(), { ...(await testCertificate()), cert });
    await expect(running({ env })).rejects.toThrow(/^TLS_CERT_FILE .*certificate/);
  });
});
