import { expect, test } from "vitest";
import { coderObject } from "../support/manifests.ts";
import { World } from "../support/world.ts";

async function worldWith(kind, spec) {
  const world = await World.withControlPlane({
    spec: { mcpServers: { organizations: ["default"] }, aiGateway: { allowKeys: true } },
  });
  await world.apply(coderObject(kind, "it", { controlPlaneRef: { name: "main" }, ...spec }));
  return world;
}

test("An MCP server needs only a URL", async () => {
  const world = await worldWith("CoderMCPServer", { url: "https://mcp.test" });
  expect(world.state("CoderMCPServer", "it")).toBe("Ready: Applied");
  expect(world.coder.mcpServers).toMatchObject([
    { config: { slug: "it", display_name: "it", auth_type: "none" } },
  ]);
});

test.each([
  [{ type: "openai" }, "https://api.openai.com/v1"],
  [{ type: "anthropic", baseURL: null }, "https://api.anthropic.com"],
  [{ type: "openai", baseURL: "https://proxy.test" }, "https://proxy.test"],
])("The provider %j is at %s", async (spec, base_url) => {
  expect((await worldWith("CoderAIProvider", spec)).coder.providers).toMatchObject([{ base_url }]);
});

test("A provider whose type has no one address needs a URL", async () => {
  const world = await worldWith("CoderAIProvider", { type: "azure" });
  expect(world.condition("CoderAIProvider", "it").message).toContain("spec.baseURL: is required");
});

test("A gateway key's Secret is named after it", async () => {
  const world = await worldWith("CoderAIGatewayKey", {});
  expect(world.secretValue("it-gateway-key", "key")).toBe(world.coder.gatewayKeys[0].secret);
});
