// The calls of a CoderChatModel, with the access routes that it shares with MCP servers.
import { createProvider } from "../../hooks/ai-provider/api.ts";
import { listModels, routes } from "../../hooks/chat-model/api.ts";
import { pick, succeeds, UNKNOWN_ID } from "./values.ts";

const provider = { type: "openai", name: "chat", base_url: "https://llm.test/v1", api_keys: ["placeholder"] };
const model = { model: "small", display_name: "Small", context_limit: 8000 };
const onModel = (route, { org, model: id = UNKNOWN_ID }, more = {}) => ({
  ...route,
  params: [org, id],
  ...more,
});
const settingsOf = (answer) =>
  pick(answer, ...Object.keys(model), "enabled", "is_default", "compression_threshold");

export const chatModelCalls = {
  "a chat model's provider": async ({ owner, state }) =>
    void (state.chatProvider = (await createProvider(owner, provider)).id),
  "a chat model": async ({ owner, state }) => {
    const body = { ...model, ai_provider_id: state.chatProvider };
    const created = await owner.write({ ...routes.create, params: [state.org], body });
    state.model = created.id;
    return settingsOf(created);
  },
  "the chat models": async ({ owner, state }) => (await listModels(owner, state.org)).map(({ name }) => name),
  "reading a chat model": async ({ owner, state }) =>
    settingsOf(await owner.read(onModel(routes.get, state))),
  "updating a chat model": async ({ owner, state }) =>
    settingsOf(await owner.write(onModel(routes.update, state, { body: { context_limit: 16_000 } }))),
  "a chat model's access": async ({ owner, state }) =>
    (await owner.read(onModel(routes.getAccess, state))).groups.map((group) => pick(group, "name", "role")),
  "who could use a chat model": ({ owner, state }) =>
    succeeds(owner.read(onModel(routes.listCandidates, state, { query: "q=admin" }))),
  "changing a chat model's access": ({ owner, state }) =>
    owner.write(onModel(routes.updateAccess, state, { body: { group_roles: { [state.org]: "" } } })),
  "deleting a chat model": ({ owner, state }) => owner.write(onModel(routes.delete, state)),
};
