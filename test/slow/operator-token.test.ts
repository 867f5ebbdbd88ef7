import { expect, test } from "vitest";
import { emptyWorld, lasting, managed, PLANE } from "../control-plane/support.ts";
import { MINUTE } from "../support/world.ts";

test("a slow Coder that caps tokens at an hour gets a new one when the token Secret is lost", async () => {
  const { world, coder, state, token } = await emptyWorld({
    settings: { maxOwnerTokenLifetimeMs: 60 * MINUTE },
  });
  await world.apply(managed(lasting));
  await world.run(MINUTE);
  const first = token();
  coder.inject({}, { type: "slow", ms: 3500 });
  world.store.delete("Secret", "coder", "main-operator-token");
  await world.run(7 * MINUTE);
  expect([state(), token() === first]).toEqual(["Ready: Running", false]);
  expect(coder.tokens.map(({ secret }) => secret)).toEqual([token()]);
});

test("a control plane that must sign in to a slow Coder proves a revoked token gone", async () => {
  const { world, coder, state } = await emptyWorld();
  await world.apply(managed(lasting));
  await world.run(MINUTE);
  world.metacontroller.stop();
  coder.person.revokeToken(coder.tokens[0].secret);
  world.store.patch("Secret", "coder", "main-operator-token", {
    data: { token: btoa("AAAAAAAAAA-" + "B".repeat(22)) },
  });
  world.store.patch(PLANE, "coder", "main", { spec: { operatorAccess: { disabled: true } } });
  coder.inject({}, { type: "slow", ms: 3500 });
  await world.metacontroller.start();
  await world.run(5 * MINUTE);
  expect([state(), world.get(PLANE, "main").status.records]).toEqual(["Ready: Running", undefined]);
});
