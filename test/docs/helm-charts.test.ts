import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { plainSecret } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { codeBlocks, read } from "./pages.ts";

const SERVICE_URL = "http://main.coder.svc.cluster.local";

const examplesOf = (page) =>
  codeBlocks(read(page), "yaml").flatMap((block) => parseAllDocuments(block).map((each) => each.toJS()));

test("the guide's manifests move a pool from Helm's Coder to a managed one, and leave no old key", async () => {
  const [secret, external] = examplesOf("docs/control-planes.md");
  const [pool, managed] = examplesOf("docs/helm-charts.md");
  const world = await World.start();
  const coder = world.addCoder(external.spec.external.url);
  await world.apply({ ...secret, stringData: { token: coder.token } }, external, pool);
  await world.run(MINUTE);
  expect(world.state("CoderProvisioner", "builders")).toBe("Ready: Running");
  const [oldKey] = coder.keys;

  const destinations = /coder\.com\/credential-destinations=(\S+)/.exec(read("docs/helm-charts.md"))[1];
  await world.patch("Secret", "main-token", {
    metadata: { annotations: { "coder.com/credential-destinations": destinations } },
  });
  // The same database is now served at the new Service, and no longer by the release.
  world.coders.delete(external.spec.external.url);
  world.coders.set(SERVICE_URL, coder);
  await world.apply(plainSecret("coder-db-url", { url: "postgres://coder@pg/coder" }), managed);
  await world.run(20 * MINUTE);

  expect(world.state("CoderControlPlane", "main")).toBe("Ready: Running");
  expect(world.get("Ingress", "main")).toBeDefined();
  expect(world.state("CoderProvisioner", "builders")).toBe("Ready: Running");
  expect(coder.keys.map(({ id }) => id === oldKey.id)).toEqual([false]);
});
