import { expect, test } from "vitest";
import { fakeLicense } from "../fake-coder/index.ts";
import { plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { lasting, running } from "./support.ts";

const licence = (claims) => plainSecret("licence", { license: fakeLicense(claims) });
const licensed = () => running({ ...lasting, licenseSecretRef: { name: "licence" } }, licence());

test.each([[{}], [{ path: "/licenses" }], [{ path: "/users/" }]])(
  "a licensed control plane stays Ready for three minutes while calls to %j fail",
  async (route) => {
    const { world, coder, state } = await licensed();
    await world.run(MINUTE);
    const fault = coder.inject(route, { type: "html", status: 502 });
    await world.run(2 * MINUTE);
    expect([state(), fault.hits > 0]).toEqual(["Ready: Running", true]);
    await world.run(3 * MINUTE);
    expect(state()).toMatch(/^Reconciling/);
  },
);

test("a new licence that cannot be uploaded counts at once", async () => {
  const { world, coder, state } = await licensed();
  coder.inject({ path: "/licenses" }, { type: "html", status: 502 });
  await world.apply(licence({ jti: "22222222-1111-4111-a111-111111111111" }));
  expect(state()).toMatch(/^Reconciling/);
});
