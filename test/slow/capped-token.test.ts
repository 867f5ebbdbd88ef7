import { expect, test } from "vitest";
import { emptyWorld, lasting, managed } from "../control-plane/support.ts";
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
