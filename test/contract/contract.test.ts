// Sends the same requests to the real Coder and to the fake, which the other tests rely on.
import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { systemClock } from "../../src/coder/clock.ts";
import { createUser, startRealCoder } from "../cluster/support/real/coder.ts";
import { describeRealCoder, machine } from "../cluster/support/real/suite.ts";
import { FakeCoder } from "../fake-coder/index.ts";
import { HOUR_MS } from "../fake-coder/settings.ts";
import { Random } from "../stand-in/random.ts";
import { callsOnDefaults, callsUnderATokenCap, callsWithoutPasswords } from "./calls.ts";
import { DIFFERENCES_OF_VERSION, NEWER_FIELDS } from "./differences.ts";
import { type Exchange, exchange } from "./exchange.ts";

async function play(calls, url: string, newUser): Promise<Record<string, Exchange>> {
  const state: any = {};
  const exchanges = {};
  for (const [name, call] of Object.entries<any>(calls)) {
    const run = (client) => call({ client, owner: client(state.owner), state, createUser: newUser });
    exchanges[name] = await exchange(url, run).catch((cause) => {
      throw new Error(`The call "${name}" failed`, { cause });
    });
  }
  return exchanges;
}

async function playOnFake(calls, settings = {}) {
  const random = new Random(1);
  const start = { firstUser: false, licensed: false, settings: { importMs: 0, ...settings } };
  const fake = new FakeCoder({ clock: systemClock, random: () => random.next(), ...start });
  const newUser = (role) => {
    const token = fake.person.issueToken({ role });
    // The real Coder makes no user who is in no organization.
    fake.person.token(token).user.memberships[fake.organization.id] ??= "member";
    return token;
  };
  const { url, close } = await fake.listen();
  return play(calls, url, newUser).finally(close);
}

async function playOnReal(calls, env) {
  const { url, daemon } = await startRealCoder(machine, env);
  return play(calls, url, (role, ownerToken) => createUser(url, ownerToken, role)).finally(() =>
    daemon.kill(),
  );
}

test("the contract calls every route of the client", async () => {
  const sent = Object.values(await playOnFake(callsOnDefaults)).map(({ request }) => request);
  const isSent = (route) =>
    sent.some((request) => new RegExp(`^${route.replaceAll(/{\w+}/g, "[^/]+")}$`).test(request));
  const files = ["src/coder", ...readdirSync("hooks").map((kind) => `hooks/${kind}`)]
    .map((folder) => `${folder}/api.ts`)
    .filter(existsSync)
    .concat("hooks/gateway-key/keys.ts");
  const modules = await Promise.all(files.map((file) => import(resolve(file))));
  const all = modules.flatMap(({ routes }) => Object.values<any>(routes).map(({ route }) => route));
  expect(all.length).toBeGreaterThan(30);
  expect(all.filter((route) => !isSent(route))).toEqual([]);
});

describeRealCoder("The fake Coder answers as the real one does", () => {
  describe.each([
    ["with default settings", callsOnDefaults, {}, {}],
    [
      "without password sign-in",
      callsWithoutPasswords,
      { CODER_DISABLE_PASSWORD_AUTH: "true" },
      { passwordLogin: false },
    ],
    [
      "under a token cap",
      callsUnderATokenCap,
      { CODER_MAX_ADMIN_TOKEN_LIFETIME: "2h" },
      { maxOwnerTokenLifetimeMs: 2 * HOUR_MS },
    ],
  ])("%s", (_, calls, env, settings) => {
    let real, fake;
    beforeAll(async () => {
      real = await playOnReal(calls, env);
      fake = await playOnFake(calls, settings);
    }, 600_000);

    test.for(Object.keys(calls))("%s", (name, { skip }) => {
      const difference = DIFFERENCES_OF_VERSION.find((each) => each.calls.includes(name));
      if (difference?.isOlder(real[name].answer)) skip(`a difference of version: ${difference.reason}`);
      expect(fake[name].answer).toEqual(real[name].answer);
      const newer = NEWER_FIELDS.filter(({ request }) => request === real[name].request);
      const known = [real[name], ...newer].flatMap(({ fields }) => fields);
      // The fake may leave fields out, since the client has already checked for those that it reads. It may invent none.
      expect(fake[name].fields.filter((field) => !known.includes(field))).toEqual([]);
    });
  });

  test("and the real one called nothing outside this machine", () => {
    expect(machine.network.refused).toEqual([]);
  });
});
