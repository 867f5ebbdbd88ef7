import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { onTestFinished } from "vitest";
import { API_VERSION, PROVISIONER } from "../../src/kube/kinds.ts";
import { startServer } from "../../src/server/server.ts";

export const TOKEN = "token-for-tests";
export const MARK_KEY = "mark-key-for-tests-0123456789abcdef";
export const SYNC = "/hooks/coderprovisioners/sync";

export const parent = {
  apiVersion: API_VERSION,
  kind: PROVISIONER.kind,
  metadata: { name: "pool", namespace: "team", uid: "uid-1" },
};

export function toyHook(sync = () => ({ status: {}, children: [] })) {
  const resource = {
    ...PROVISIONER,
    description: "",
    spec: Type.Object({}),
    status: Type.Object({}),
    columns: [],
  };
  return {
    type: "composite",
    resource,
    children: [],
    related: [],
    customize: () => [],
    sync,
    finalize: sync,
  };
}

/** A folder that goes when the test ends. Calling the result writes a file there and gives its path. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "coder-sync-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const write = (name, contents) => {
    writeFileSync(join(folder, name), contents);
    return join(folder, name);
  };
  return Object.assign(write, { folder });
}

/** The least that a start needs, on a free port. */
export function environment() {
  const write = scratch();
  return { PORT: "0", HOOK_TOKEN_FILE: write("token", TOKEN), MARK_KEY_FILE: write("key", MARK_KEY) };
}

export function post(url, body = { parent }, { token = TOKEN, headers = {}, ...init } = {}) {
  return fetch(url, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    },
    ...init,
  });
}

/** The production server, until the test ends. */
export async function running({ sync, hooks = [toyHook(sync)], env: given = {}, ...options } = {}) {
  const env = { ...environment(), LOG_LEVEL: "debug", ...given };
  const logs = [];
  const logTo = { write: (line) => logs.push(JSON.parse(line)) };
  const server = await startServer({ hooks, env, logTo, reloadMs: 10, ...options });
  onTestFinished(server.close);
  return {
    ...server,
    env,
    logs,
    sync: (body, init) => post(server.url + SYNC, body, init),
    metrics: async () => (await fetch(`${server.metricsURL}/metrics`)).text(),
  };
}
