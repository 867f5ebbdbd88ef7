// The calls of a CoderAIGatewayKey.
import { createKey, gatewayKeys, listKeys } from "../../hooks/gateway-key/keys.ts";
import { UNKNOWN_ID } from "./values.ts";

export const gatewayKeyCalls = {
  "a gateway key": async ({ owner, state }) =>
    void (state.gatewayKey = (await createKey(owner, "edge")).observed),
  "the gateway keys": async ({ owner }) => (await listKeys(owner)).map(({ name }) => name),
  "deleting a gateway key": ({ owner, state }) =>
    gatewayKeys.delete(owner, state.gatewayKey ?? { id: UNKNOWN_ID }),
};
