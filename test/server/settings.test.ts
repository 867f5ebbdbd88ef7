import { describe, expect, test } from "vitest";
import { buildInfo } from "../../src/coder/api.ts";
import { startServer } from "../../src/server/server.ts";
import { readSettings, SetupError } from "../../src/server/settings.ts";
import { FakeCoder, fakeTransport } from "../fake-coder/index.ts";
import { systemClock } from "../../src/coder/clock.ts";
import { environment, running } from "./support.ts";

const files = { HOOK_TOKEN_FILE: "token", MARK_KEY_FILE: "key" };

test("the defaults are loopback, 32 MiB, any Coder and no extra rules, also for empty variables", () => {
  expect(readSettings({ ...files, PORT: "", ALLOWED_CODER_ORIGINS: " ", UNRELATED: "1" })).toEqual({
    ...files,
    HOST: "127.0.0.1",
    PORT: 8080,
    LOG_LEVEL: "info",
    BODY_LIMIT_BYTES: 33_554_432,
    ALLOW_EXTRA_RULES: false,
    PLATFORM_USER_IDS: false,
    CLUSTER_DOMAIN: "cluster.local",
  });
});

test.each([
  ["HOST", "::", "::"],
  ["PORT", " 9000\n", 9000],
  ["LOG_LEVEL", "DEBUG", "debug"],
  ["ALLOW_EXTRA_RULES", "True", true],
  ["CLUSTER_DOMAIN", ".K8s.Example.com.", "k8s.example.com"],
  [
    "ALLOWED_CODER_ORIGINS",
    "https://a.test/, http://b.test:3000,",
    ["https://a.test/", "http://b.test:3000"],
  ],
])("%s=%j is read", (name, text, value) => {
  expect(readSettings({ ...files, [name]: text })[name]).toEqual(value);
});

describe("a start is refused", () => {
  test.each([
    ["HOST", "localhost:80"],
    ["PORT", "65536"],
    ["PORT", "80a"],
    ["METRICS_PORT", "8080"],
    ["LOG_LEVEL", "loud"],
    ["BODY_LIMIT_BYTES", "32Mi"],
    ["ALLOW_EXTRA_RULES", "maybe"],
    ["CLUSTER_DOMAIN", "corp.test/path"],
    ["CLUSTER_DOMAIN", "10.96.0.10"],
    ["ALLOWED_CODER_ORIGINS", ",,"],
    ["ALLOWED_CODER_ORIGINS", "a.test"],
    ["ALLOWED_CODER_ORIGINS", "https://*.a.test"],
    ["ALLOWED_CODER_ORIGINS", "https://a.test/path"],
    ["ALLOWED_CODER_ORIGINS", "https://user:password@a.test"],
    ["TLS_KEY_FILE", "tls.key"],
  ])("for %s=%s, with the name and not the value", (name, text) => {
    const read = () => readSettings({ ...files, [name]: text });
    expect(read).toThrow(`${name} must`);
    expect(read).not.toThrow(text);
  });

  test("without the two files, with the commands that make them", () => {
    expect(() => readSettings({})).toThrow(/HOOK_TOKEN_FILE and MARK_KEY_FILE must be set[^]*openssl rand/);
  });

  test.each(["PORT", "METRICS_PORT"])("when %s is taken", async (name) => {
    const { port } = new URL((await running()).url);
    const error = await startServer({ hooks: [], env: { ...environment(), [name]: port } }).catch((e) => e);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toContain(`(EADDRINUSE). Change HOST or ${name}.`);
  });
});

test("hooks get the policy, and reach only the allowed origins", async () => {
  const fake = new FakeCoder({ clock: systemClock, random: () => 0.5 });
  const origins = ["https://allowed.test", "https://other.test"];
  const transport = fakeTransport(Object.fromEntries(origins.map((origin) => [origin, fake])), systemClock);
  const sync = async (_, { coder, policy }) => {
    const calls = await Promise.allSettled(origins.map((url) => buildInfo(coder.connect({ url, key: "k" }))));
    return { status: { policy, calls: calls.map((call) => call.status) }, children: [] };
  };
  const env = {
    ALLOWED_CODER_ORIGINS: origins[0],
    ALLOW_EXTRA_RULES: "true",
    PLATFORM_USER_IDS: "true",
    CLUSTER_DOMAIN: "corp.test",
  };
  const { status } = await (await (await running({ sync, transport, env })).sync()).json();
  expect(status).toEqual({
    policy: { allowExtraRules: true, platformUserIDs: true, clusterDomain: "corp.test" },
    calls: ["fulfilled", "rejected"],
  });
  expect(fake.requests).toHaveLength(1);
});
